#include "trainer/dataloader/clip_source.h"
#include "trainer/dataset/scan/encoded_clip.h"
#include "trainer/diffusion/flow.h"
#include "trainer/engine/encodings.h"
#include "trainer/models/transformer_files.h"
#include "trainer/nn/dit_layers.h"
#include "trainer/recipes/common/captions/caption_checks.h"
#include "trainer/recipes/common/lora/lora_export.h"
#include "trainer/recipes/common/previews/prompt_batches.h"
#include "trainer/recipes/common/video/components.h"
#include "trainer/recipes/registry.h"
#include "trainer/weights/files/torch_writer.h"

namespace reelsmith::flow {
namespace {

constexpr auto negativeName = "negative_embedding";

/// Pipelines leave an embedding's padding as the encoder gave it, beside a mask that a clip's file has no
/// place for. The first few files stand for all.
bool hasUnmaskedPadding(const ClipDataset& dataset) {
    constexpr int64_t mostRead = 8;
    int64_t read = 0;
    for (int64_t i = 0; i < dataset.size() && read < mostRead; ++i) {
        const Clip clip = dataset.clip(i);
        if (!clip.hasTextEmbedding) continue;
        if (!TensorFile(clip.path).read(textEmbeddingName)[-1].any().item<bool>()) return false;
        ++read;
    }
    return read > 0;
}

class FlowMatching : public Recipe {
public:
    FlowMatching(const Config& config, const VideoComponents& parts, Log& log)
        : config_(config),
          sizes_(parts.sizes()),
          codec_(parts.openCodec()),
          text_(parts.openTextEncoder()),
          transformer_(makeTransformer(withTransformerAdapters(parameters_, config, sizes_), sizes_)),
          adapted_{adaptedTransformer(parameters_, sizes_)} {
        if (!config.flag("model.from_scratch")) parts.bindTransformer(parameters_, "model.transformer");
        prepareLoraTraining(config, adapted_, log);
    }

    std::vector<Network> networks() override {
        return {{"transformer", &parameters_, true},
                {"text_encoder", &text_->parameters(), false},
                {"vae", &codec_->parameters(), false}};
    }

    Encoders encoders() const override {
        Encoders encoders{.list = {codec_->encoder(), text_->encoder(textEmbeddingName),
                                   text_->encoder(negativeName, /*isPlain=*/true)},
                          .tokenizeCaption = std::bind_front(&PromptEncoder::tokenize, text_.get()),
                          .embedsFirst = true,
                          .previewTexts = {{negativeName, config_.text("preview.negative_prompt")}}};
        for (const std::string& prompt : previewPromptsOf(config_))
            encoders.previewTexts.emplace_back(textEmbeddingName, prompt);
        return encoders;
    }

    std::unique_ptr<SampleSource> openData(const Config& config, Log& log) const override {
        ClipRequirements needs = codec_->needs();
        needs.textWidth = static_cast<int>(sizes_.textWidth);
        const CaptionLimits captions{text_->tokens(), text_->tokens(),
                                     std::bind_front(&PromptEncoder::cutsShort, text_.get())};
        auto clips = openCaptionedClips(config, needs, captions, /*takesEmbeddings=*/true, log);
        for (const Bucket& bucket : clips->dataset().buckets()) {
            if (bucket.size.width % patchSide == 0 && bucket.size.height % patchSide == 0) continue;
            config.reject(
                "data.path",
                fmt::format("{} has latents of {}×{}, and the transformer needs even sides",
                            clips->name(bucket.members.front()), bucket.size.width, bucket.size.height));
        }
        if (config.text("train.text") == "checked" && !enforcesTriggerWord(config) &&
            hasUnmaskedPadding(clips->dataset())) {
            config.reject("data.path",
                          "the clips' text embeddings end in no row of zeros, so their padding would be "
                          "taken for words; zero it, or set train.text to as_given if they have none");
        }
        return clips;
    }

    std::vector<Update> updates() const override {
        return {{"denoiser", {"transformer"}, [this](const Batch& batch) { return losses(batch); }}};
    }

    void preview(const PreviewContext& context) const override {
        const std::vector<PromptBatch> groups = PromptBatch::of(config_, context.world);
        if (groups.empty()) return;
        Tensor negative;
        Tensors texts;
        texts.reserve(groups.size());
        encodeThenUnload(text_->parameters(), config_, context.world, [&] {
            negative = context.embedAs(negativeName, config_.text("preview.negative_prompt"));
            for (const PromptBatch& group : groups)
                texts.push_back(encodePrompts(group.prompts, context.embed));
        });

        codec_->parameters().residency().ensureLoaded();
        const Shape shape = codec_->latentShape(nominalClipShape(config_, codec_->needs()));
        for (size_t g = 0; g < groups.size(); ++g) {
            const Tensor latents = denoise(randnPerSample(groups[g].seeds, "start", shape, context.device),
                                           texts[g], negative, context);
            for (int64_t i = 0; i < latents.size(0); ++i) {
                context.throwIfInterrupted();
                VideoCodec::Stream stream(*codec_, config_.integer("preview.tile"));
                context.sink(
                    groups[g].prompts[i],
                    toFrames(stream.decode(latents.narrow(0, i, 1), VideoCodec::Stream::Piece::Last)[0]));
            }
        }
    }

    bool loadsForExport() const override { return false; }

    void exportTo(const fs::path& folder, at::ScalarType type) const override {
        if (exportsAdapters(config_))
            return exportLora(folder, config_, {{"transformer", adapted_.at(0).parameters}}, type);
        if (config_.text("export.layout") == "diffusers")
            return writeDiffusersTransformer(folder / "transformer", parameters_, sizes_, type);
        if (sizes_.family == TransformerSizes::Family::Wan)
            return writeOriginalWan(folder / "transformer.safetensors", parameters_, type);
        writeTorchCheckpoint(folder / "model.pth", originalSanaTensors(parameters_, sizes_, type));
    }

private:
    Losses losses(const Batch& batch) const {
        const Tensor clean = codec_->normalised(batch.tensors.at(latentMeanName));
        const Tensor noise = randnPerSample(batch.seeds, "noise", clean.sizes().slice(1), clean.device());
        std::vector<double> drawn(batch.seeds.size());
        std::ranges::transform(batch.seeds, drawn.begin(),
                               [&](Seed seed) { return drawLevel(config_, seed / "timestep"); });
        const Tensor levels = perSample(drawn, clean.device());
        const Tensor answer = (*transformer_)(noised(clean, noise, levels), lastTimestep * levels.flatten(),
                                              Prompts::of(batch.tensors.at(textEmbeddingName)));
        return {{"loss", at::mse_loss(answer, noise - clean)}};
    }

    /// One branch of guidance after the other: a video fills a GPU by itself, and two would double the
    /// memory.
    Tensor denoise(const Tensor& noise, const Tensor& text, const Tensor& negative,
                   const PreviewContext& context) const {
        const double guidance = config_.real("preview.guidance");
        const auto predict = [&](const Tensor& noisy, double timestep) {
            const auto towards = [&](const Tensor& embeddings) {
                context.throwIfInterrupted();
                return (*transformer_)(noisy, at::full({noisy.size(0)}, timestep, noisy.options()),
                                       Prompts::of(embeddings));
            };
            Tensor answer = towards(text);
            return guidance == 1 ? answer : at::lerp(towards(negative.expand_as(text)), answer, guidance);
        };
        return sample(noise, config_.integer("preview.steps"), config_.real("preview.shift"), predict);
    }

    Config config_;
    TransformerSizes sizes_;
    std::unique_ptr<VideoCodec> codec_;
    std::unique_ptr<PromptEncoder> text_;
    ParameterSet parameters_;
    std::unique_ptr<VideoTransformer> transformer_;
    std::vector<LoraModel> adapted_;
};

}  // namespace

std::unique_ptr<Recipe> create(const Config& config, Log& log) {
    return std::make_unique<FlowMatching>(config, VideoComponents(config, "model", log), log);
}

}  // namespace reelsmith::flow
