#include "trainer/recipes/flow/recipe.h"

#include "trainer/dataloader/clip_source.h"
#include "trainer/dataloader/encoder_runner.h"
#include "trainer/dataset/scan/encoded_clip.h"
#include "trainer/diffusion/flow.h"
#include "trainer/recipes/common/captions/caption_checks.h"
#include "trainer/recipes/common/lora/frozen_loras.h"
#include "trainer/recipes/common/video/encoders.h"
#include "trainer/recipes/common/video/lora.h"
#include "trainer/recipes/flow/loss.h"
#include "trainer/recipes/flow/previews.h"
#include "trainer/recipes/registry.h"

namespace reelsmith::flow {
namespace {

/// Detects pre-encoded text embeddings whose padding is not zeroed. diffusers gives a mask with those, but a
/// clip's file has no place for one. Only the first few files are read.
bool hasUnmaskedPadding(const ClipDataset& dataset) {
    constexpr int64_t maxFiles = 8;
    int64_t read = 0;
    for (int64_t i = 0; i < dataset.size() && read < maxFiles; ++i) {
        const Clip clip = dataset.clip(i);
        if (!clip.hasTextEmbedding) continue;
        if (!TensorFile(clip.path).read(textEmbeddingName)[-1].any().item<bool>()) return false;
        ++read;
    }
    return read > 0;
}

/// One sample's tensors and seed, as a batch.
Batch sampleOf(const Batch& batch, int64_t index) {
    Batch sample{.seeds = {batch.seeds.at(index)}, .isTraining = batch.isTraining};
    for (const auto& [name, tensor] : batch.tensors) sample.tensors[name] = tensor.narrow(0, index, 1);
    return sample;
}

class FlowMatching : public Recipe {
public:
    FlowMatching(const Config& config, const VideoComponents& components, Log& log)
        : lora_(LoraOptions::from(config)),
          sigmas_(SigmaDistribution::from(config)),
          exportsOriginalLayout_(config.text("export.layout") == "original"),
          pipeline_(components, lora_),
          previews_(PreviewOptions::from(config, pipeline_.clipRequirements())) {
        for (Denoiser& denoiser : pipeline_.denoisers) {
            if (!config.flag("model.from_scratch"))
                components.bindTransformer(denoiser.parameters,
                                           {.setting = "model.transformer", .denoiser = denoiser.spec.name});
            adapted_.push_back(transformerLoraModel(denoiser.parameters, family(), denoiser.spec));
            denoiserParameters_[denoiser.spec.name] = &denoiser.parameters;
        }
        prepareLoraTraining(config, lora_, adapted_, log);
        previewLoras_ = openPreviewLoras(config, adapted_, log);
    }

    std::vector<Network> networks() override {
        std::vector<Network> all;
        all.reserve(denoiserParameters_.size());
        for (const auto& [name, parameters] : denoiserParameters_)
            all.push_back({.name = name, .parameters = parameters, .trains = true});
        all.push_back({"text_encoder", &pipeline_.textEncoder->parameters(), /*trains=*/false});
        all.push_back({"vae", &pipeline_.vae->parameters(), /*trains=*/false});
        for (const ImageEncoder& encoder : pipeline_.imageEncoders) {
            if (std::ranges::count(all, encoder.parameters, &Network::parameters) == 0)
                all.push_back({encoder.network, encoder.parameters, /*trains=*/false});
        }
        return all;
    }

    Encoders encoders() const override {
        TextEncoder& text = *pipeline_.textEncoder;
        Encoders encoders{.list = {latentEncoder(*pipeline_.vae), promptEncoder(textEmbeddingName, text),
                                   negativePromptEncoder(text)},
                          .tokenizeCaption = std::bind_front(&TextEncoder::tokenize, &text),
                          .embedsFirst = true,
                          .previewTexts = {{negativeEmbeddingName, previews_.negativePrompt}}};
        for (const ImageEncoder& encoder : pipeline_.imageEncoders)
            encoders.list.push_back(imageEncoder(encoder));
        for (const std::string& prompt : previews_.prompts.prompts)
            encoders.previewTexts.emplace_back(textEmbeddingName, prompt);
        return encoders;
    }

    std::unique_ptr<SampleSource> openData(const Config& config, Log& log) const override {
        const TextEncoder& text = *pipeline_.textEncoder;
        const CaptionLimits captions{text.maxTokens(), text.maxTokens(),
                                     std::bind_front(&TextEncoder::truncates, &text)};
        auto clips =
            openCaptionedClips(config, pipeline_.clipRequirements(), captions, /*takesEmbeddings=*/true, log);
        const int64_t patchSize = family().spec().patchSize;
        for (const Bucket& bucket : clips->dataset().buckets()) {
            if (bucket.size.width % patchSize == 0 && bucket.size.height % patchSize == 0) continue;
            config.reject(
                "data.path",
                fmt::format("{} has latents of {}×{}, and the transformer needs sides that {} divides",
                            clips->name(bucket.members.front()), bucket.size.width, bucket.size.height,
                            patchSize));
        }
        if (config.text("train.text") == "checked" && !TriggerWord::from(config).isEnforced() &&
            hasUnmaskedPadding(clips->dataset())) {
            config.reject("data.path",
                          "the clips' text embeddings end in no row of zeros, so their padding would be "
                          "taken for words; zero it, or set train.text to as_given if they have none");
        }
        return clips;
    }

    std::vector<Update> updates() const override {
        Update update{.name = "denoiser", .losses = std::bind_front(&FlowMatching::losses, this)};
        for (const Denoiser& denoiser : pipeline_.denoisers) update.networks.push_back(denoiser.spec.name);
        return {update};
    }

    void preview(const PreviewContext& context) const override {
        std::vector<FrozenLoras::Scope> applied;
        applied.reserve(previewLoras_.size());
        for (const FrozenLoras& loras : previewLoras_) applied.push_back(loras.apply(context.device));
        renderPreviews(pipeline_, previews_, context);
    }

    bool loadsForExport() const override { return false; }

    void exportTo(const fs::path& folder, at::ScalarType type) const override {
        if (lora_.exportsAdapters()) return exportTransformerLora(folder, lora_, family(), adapted_, type);
        for (const auto& [name, parameters] : denoiserParameters_) {
            if (exportsOriginalLayout_) {
                family().exportOriginal(folder, name, *parameters, type);
            } else {
                pipeline_.model->exportDiffusers(folder / name, *parameters, type);
            }
        }
    }

private:
    const ModelFamily& family() const { return pipeline_.model->family(); }

    /// Most models have one denoiser. Of experts for ranges of noise, each is chosen as often as a noise
    /// level falls in its range.
    const Denoiser& chooseDenoiser(Seed seed) const {
        return pipeline_.denoiserAt(sigmas_.sample(seed / "denoiser"));
    }

    /// With experts, draws again until the level is in the range of the chosen one.
    double sampleSigma(Seed seed, const Denoiser& denoiser) const {
        double sigma = sigmas_.sample(seed);
        for (int64_t attempt = 1; &pipeline_.denoiserAt(sigma) != &denoiser; ++attempt)
            sigma = sigmas_.sample(seed / attempt);
        return sigma;
    }

    Conditioning conditioningOf(const Batch& batch) const {
        NamedTensors image;
        for (const ImageEncoder& encoder : pipeline_.imageEncoders)
            image[encoder.name] = batch.tensors.at(encoder.name);
        return pipeline_.model->prepareConditioning(
            Conditioning::of(batch.tensors.at(textEmbeddingName), std::move(image)),
            batch.isTraining ? std::optional(batch.globalBatchSeed) : std::nullopt);
    }

    Losses losses(const Batch& batch) const {
        // In training the whole global batch takes one expert, since all ranks must run the same blocks.
        if (batch.isTraining || pipeline_.denoisers.size() == 1)
            return {{"loss", flowMatchingLoss(batch, chooseDenoiser(batch.globalBatchSeed))}};
        // In validation each sample takes its own, so that the batch size does not change the loss.
        std::vector<Tensor> sampleLosses(batch.seeds.size());
        for (size_t i = 0; i < sampleLosses.size(); ++i)
            sampleLosses[i] =
                flowMatchingLoss(sampleOf(batch, static_cast<int64_t>(i)), chooseDenoiser(batch.seeds[i]));
        return {{"loss", at::stack(sampleLosses).mean()}};
    }

    /// The training_step. The batch has the cached "latent_mean" [B,f,h,w,C] and "text_embedding" [B,T,D].
    Tensor flowMatchingLoss(const Batch& batch, const Denoiser& denoiser) const {
        const Conditioning conditioning = conditioningOf(batch);
        // latent_dist.mode(): the posterior is not sampled.
        const Tensor latents = pipeline_.vae->normalize(batch.tensors.at(latentMeanName));
        const Tensor noise = randnPerSample(batch.seeds, "noise", latents.sizes().slice(1), latents.device());
        std::vector<double> drawn(batch.seeds.size());
        std::ranges::transform(batch.seeds, drawn.begin(),
                               [&](Seed seed) { return sampleSigma(seed / "timestep", denoiser); });
        const Tensor sigmas = perSample(drawn, latents.device());

        const Tensor prediction =
            denoiser(addNoise(latents, noise, sigmas), numTrainTimesteps * sigmas.flatten(), conditioning);
        return velocityLoss(prediction, /*target=*/noise - latents, batch, conditioning.cleanFrameCount());
    }

    LoraOptions lora_;
    SigmaDistribution sigmas_;
    bool exportsOriginalLayout_;
    Pipeline pipeline_;
    PreviewOptions previews_;
    std::map<std::string, ParameterSet*> denoiserParameters_;  // by their names
    std::vector<LoraModel> adapted_;
    std::vector<FrozenLoras> previewLoras_;
};

}  // namespace

std::unique_ptr<Recipe> createFor(const FamilyRegistry& families, const Config& config, Log& log) {
    return std::make_unique<FlowMatching>(config, VideoComponents(config, "model", log, families), log);
}

std::unique_ptr<Recipe> create(const Config& config, Log& log) {
    return createFor(FamilyRegistry::builtIn(), config, log);
}

}  // namespace reelsmith::flow
