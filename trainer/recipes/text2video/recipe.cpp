#include "trainer/dataset/scan/encoded_clip.h"
#include "trainer/recipes/common/captions/caption_checks.h"
#include "trainer/recipes/common/stable_diffusion/prompt_previews.h"
#include "trainer/recipes/registry.h"
#include "trainer/recipes/text2video/pipeline.h"
#include "trainer/weights/state_dict.h"

namespace reelsmith::text2video {
namespace {

class TextToVideo : public Recipe {
public:
    TextToVideo(const Config& config, Log& log)
        : config_(config),
          folder_(config.text("model.path"), log, PipelineFolder::wanted(!config.flag("model.from_scratch"))),
          model_(folder_, withDiffusionSettings(folder_.scheduler(), config), &config) {
        const bool fromScratch = config.flag("model.from_scratch");
        model_.vaeParameters().loader().bind(folder_.vaeWeights());
        if (!fromScratch) model_.unetParameters().loader().bind(folder_.unetWeights());
        if (!fromScratch || !config.flag("model.train_text_encoder"))
            model_.textParameters().loader().bind(folder_.textWeights());
        if (config.integer("model.lora_rank") > 0 && config.flag("model.train_text_encoder"))
            config.reject("model.train_text_encoder", "cannot go with a LoRA, which changes only the UNet");
        prepareLoraTraining(config, adapted_, log);
        encoders_ = model_.encoders(config, !config.flag("model.train_text_encoder"));
        model_.expectPreviewSteps(config);
    }

    std::vector<Network> networks() override {
        return {{"unet", &model_.unetParameters(), true},
                {"text_encoder", &model_.textParameters(), config_.flag("model.train_text_encoder")},
                {"vae", &model_.vaeParameters(), false}};
    }

    std::unique_ptr<SampleSource> openData(const Config& config, Log& log) const override {
        return openCaptionedClips(config, model_.needs(), model_.captionLimits(),
                                  encoders_.contains(textEmbeddingName), log);
    }

    Encoders encoders() const override { return encoders_; }

    std::vector<Update> updates() const override {
        return {{"denoiser", {"unet", "text_encoder"}, [this](const Batch& batch) { return losses(batch); }}};
    }

    void preview(const PreviewContext& context) const override {
        previewPrompts(model_, model_.denoiser(), encoders_, config_, context);
    }

    void exportTo(const fs::path& folder, at::ScalarType type) const override {
        if (exportsAdapters(config_)) return saveLoraWeights(folder, config_, adapted_, type);
        model_.write(folder_, folder, stateDict(model_.unetParameters(), type), type);
    }

private:
    Losses losses(const Batch& batch) const {
        const Tensor& mean = batch.tensors.at(latentMeanName);
        const Tensor text = encoders_.contains(textEmbeddingName)
                                ? batch.tensors.at(textEmbeddingName)
                                : model_.embed(batch.captions, mean.device());
        const DropoutArgs pass{.dropout = batch.isTraining ? config_.real("model.dropout") : 0,
                               .seeds = batch.seeds};
        return {{"loss", model_.loss(model_.denoiser(pass), mean, batch.tensors.at(latentStdName), text,
                                     model_.draw(batch, mean, config_))}};
    }

    Config config_;
    ModelFolder folder_;
    Pipeline model_;
    std::vector<LoraModel> adapted_{{"unet.", &model_.unetParameters()}};
    Encoders encoders_;
};

}  // namespace

std::unique_ptr<Recipe> create(const Config& config, Log& log) {
    return config.blame("model.path", [&] { return std::make_unique<TextToVideo>(config, log); });
}

}  // namespace reelsmith::text2video
