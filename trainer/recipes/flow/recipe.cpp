#include "trainer/recipes/flow/recipe.h"

#include "trainer/dataloader/clip_source.h"
#include "trainer/dataloader/encoder_runner.h"
#include "trainer/dataset/scan/encoded_clip.h"
#include "trainer/diffusion/flow.h"
#include "trainer/recipes/common/captions/caption_checks.h"
#include "trainer/recipes/common/lora/frozen_loras.h"
#include "trainer/recipes/common/lora/lora_metadata.h"
#include "trainer/recipes/common/video/encoders.h"
#include "trainer/recipes/common/video/lora.h"
#include "trainer/recipes/flow/loss.h"
#include "trainer/recipes/flow/model_checks.h"
#include "trainer/recipes/flow/noise_levels.h"
#include "trainer/recipes/flow/previews.h"
#include "trainer/recipes/registry.h"

namespace reelsmith::flow {
namespace {

class FlowMatching : public Recipe {
public:
    FlowMatching(const Config& config, const VideoComponents& components, Log& log)
        : lora_(LoraOptions::from(config)),
          exportsOriginalLayout_(config.text("export.layout") == "original"),
          firstFrameShare_(config.real("train.first_frame")),
          pipeline_(config, components, lora_),
          noiseLevels_(config, pipeline_),
          previews_(PreviewOptions::from(config, pipeline_)),
          pictures_(config, pipeline_, previews_.clipShape) {
        std::vector<LoraModel> all;
        for (Denoiser& denoiser : pipeline_.denoisers) {
            if (!config.flag("model.from_scratch"))
                components.bindTransformer(denoiser.parameters,
                                           {.setting = "model.transformer", .denoiser = denoiser.spec.name});
            all.push_back(
                transformerLoraModel(denoiser.parameters, family(), denoiser.spec, pipeline_.model->name()));
            if (denoiser.trains) adapted_.push_back(all.back());
        }
        prepareLoraTraining(config, lora_, adapted_, log);
        if (lora_.isEnabled()) recordModelDefaults(config);
        previewLoras_ = openPreviewLoras(config, all, log);
    }

    std::vector<Network> networks() override {
        std::vector<Network> all;
        all.reserve(pipeline_.denoisers.size());
        for (Denoiser& denoiser : pipeline_.denoisers)
            all.push_back({.name = denoiser.spec.name,
                           .parameters = &denoiser.parameters,
                           .trains = denoiser.trains,
                           .usedInTraining = denoiser.trains});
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
        expectClipsSuit(config, *clips, pipeline_);
        pictures_.validate(std::ssize(previews_.prompts.prompts));
        return clips;
    }

    std::vector<Update> updates() const override {
        Update update{.name = "denoiser", .losses = std::bind_front(&FlowMatching::losses, this)};
        for (const Denoiser* denoiser : pipeline_.trainedDenoisers())
            update.networks.push_back(denoiser->spec.name);
        return {update};
    }

    void preview(const PreviewContext& context) const override {
        std::vector<FrozenLoras::Scope> applied;
        applied.reserve(previewLoras_.size());
        for (const FrozenLoras& loras : previewLoras_) applied.push_back(loras.apply(context.device));
        renderPreviews(pipeline_, previews_, pictures_, context);
    }

    TextList previewPictures() const override { return pictures_.keys(); }

    Config withModelDefaults(const Config& config) const override {
        return withSamplerDefaults(config, pipeline_);
    }

    bool loadsForExport() const override { return false; }

    void exportTo(const fs::path& folder, at::ScalarType type) const override {
        if (lora_.exportsAdapters()) return exportTransformerLora(folder, lora_, family(), adapted_, type);
        for (const Denoiser* denoiser : pipeline_.trainedDenoisers()) {
            if (exportsOriginalLayout_) {
                family().exportOriginal(folder, denoiser->spec, denoiser->parameters, type);
            } else {
                pipeline_.model->exportDiffusers(folder / denoiser->spec.name, denoiser->parameters, type);
            }
        }
    }

private:
    const ModelFamily& family() const { return pipeline_.model->family(); }

    /// So that a LoRA's file says what `auto` stood for, also when it is exported without its model.
    void recordModelDefaults(const Config& config) const {
        const auto resolved = loraMetadata(
            withModelDefaults(config).with("model.boundary", pipeline_.denoisers.front().sigmas.min));
        for (const auto& [key, value] : lora_.metadata) {
            if (value != "auto") continue;
            for (const LoraModel& model : adapted_) model.parameters->lora.metadata[key] = resolved.at(key);
        }
    }

    /// Whether a model that does both tasks is given the first of `latents` [B,f,h,w,C].
    bool givesFirstFrame(const Batch& batch, const Tensor& latents) const {
        if (!pipeline_.model->takesCleanFirstFrame() || latents.size(1) == 1) return false;
        return batch.isTraining ? (batch.globalBatchSeed / "first frame").uniform() < firstFrameShare_
                                : firstFrameShare_ > 0;
    }

    Conditioning conditioningOf(const Batch& batch, const Tensor& latents) const {
        Conditioning conditioning = Conditioning::of(batch.tensors.at(textEmbeddingName));
        for (const ImageEncoder& encoder : pipeline_.imageEncoders)
            conditioning.image[encoder.name] = batch.tensors.at(encoder.name);
        // The autoencoder is causal, so the first latent frame is that of the picture alone.
        if (givesFirstFrame(batch, latents)) conditioning.cleanFrames = latents.slice(1, 0, 1);
        return pipeline_.model->prepareConditioning(
            std::move(conditioning), batch.isTraining ? std::optional(batch.globalBatchSeed) : std::nullopt);
    }

    /// Experts' losses differ many times over, so each is also logged by itself.
    Losses losses(const Batch& batch) const {
        std::vector<const Denoiser*> denoisers = pipeline_.trainedDenoisers();
        // A step trains one, the same for the whole global batch, since all ranks must run the same blocks.
        if (batch.isTraining)
            denoisers = {denoisers[(batch.globalBatchSeed / "denoiser").randint(std::ssize(denoisers))]};
        Losses losses;
        Tensors each;
        for (const Denoiser* denoiser : denoisers) {
            each.push_back(flowMatchingLoss(batch, *denoiser));
            if (!denoiser->spec.expert.empty())
                losses["loss_" + denoiser->spec.expert] = each.back().detach();
        }
        losses["loss"] = each.size() == 1 ? each.front() : at::stack(each).mean();
        return losses;
    }

    /// The training_step. The batch has the cached "latent_mean" [B,f,h,w,C] and "text_embedding" [B,T,D].
    Tensor flowMatchingLoss(const Batch& batch, const Denoiser& denoiser) const {
        // latent_dist.mode(): the posterior is not sampled.
        const Tensor latents = pipeline_.vae->normalize(batch.tensors.at(latentMeanName));
        const Conditioning conditioning = conditioningOf(batch, latents);
        const Tensor noise = randnPerSample(batch.seeds, "noise", latents.sizes().slice(1), latents.device());
        const Tensor sigmas =
            perSample(noiseLevels_.sample(batch.seeds, denoiser, latents.sizes()), latents.device());

        const Tensor prediction =
            denoiser(addNoise(latents, noise, sigmas), numTrainTimesteps * sigmas.flatten(), conditioning);
        return velocityLoss(prediction, /*target=*/noise - latents, batch, conditioning.cleanFrameCount());
    }

    LoraOptions lora_;
    bool exportsOriginalLayout_;
    double firstFrameShare_;
    Pipeline pipeline_;
    NoiseLevels noiseLevels_;
    PreviewOptions previews_;
    PreviewPictures pictures_;
    std::vector<LoraModel> adapted_;
    std::vector<FrozenLoras> previewLoras_;
};

}  // namespace

std::unique_ptr<Recipe> createFor(const FamilyRegistry& families, const Config& config, Log& log) {
    const VideoComponents components(config, "model", log, families);
    expectSettingsSuit(config, *components.model());
    return std::make_unique<FlowMatching>(config, components, log);
}

std::unique_ptr<Recipe> create(const Config& config, Log& log) {
    return createFor(FamilyRegistry::builtIn(), config, log);
}

}  // namespace reelsmith::flow
