#include "trainer/dataset/scan/encoded_clip.h"
#include "trainer/diffusion/scheduler_config.h"
#include "trainer/recipes/common/lora/lora_export.h"
#include "trainer/recipes/common/stable_diffusion/prompt_previews.h"
#include "trainer/recipes/registry.h"
#include "trainer/recipes/text2video/downloads.h"
#include "trainer/recipes/text2video/pipeline.h"
#include "trainer/weights/state_dict.h"

namespace reelsmith::text2video {
namespace {

struct TextToVideoOptions {
    bool fromScratch = false;
    bool trainsTextEncoder = false;
    double dropout = 0;
    LoraOptions lora;

    static TextToVideoOptions from(const Config& config) {
        TextToVideoOptions options{.fromScratch = config.flag("model.from_scratch"),
                                   .trainsTextEncoder = config.flag("model.train_text_encoder"),
                                   .dropout = config.real("model.dropout"),
                                   .lora = LoraOptions::from(config)};
        if (options.lora.isEnabled() && options.trainsTextEncoder)
            config.reject("model.train_text_encoder", "cannot go with a LoRA, which changes only the UNet");
        return options;
    }
};

class TextToVideo : public Recipe {
public:
    TextToVideo(const Config& config, Log& log)
        : options_(TextToVideoOptions::from(config)),
          folder_(baseModel(config).resolve(log), log),
          pipeline_(folder_, withDiffusionSettings(folder_.schedulerConfig(), config), options_.lora),
          noiseSampler_(config, pipeline_.scheduler().schedule()),
          previewOptions_(PromptPreviewOptions::from(config, pipeline_)),
          encoders_(pipeline_.encoders(previewOptions_.allPrompts(), options_.trainsTextEncoder)) {
        pipeline_.vaeParameters().loader().bind(folder_.vaeWeights());
        if (!options_.fromScratch) pipeline_.unetParameters().loader().bind(folder_.unetWeights());
        if (!options_.fromScratch || !options_.trainsTextEncoder)
            pipeline_.textEncoderParameters().loader().bind(folder_.textWeights());
        prepareLoraTraining(config, options_.lora, loraModels_, log);
    }

    std::vector<Network> networks() override {
        return {{"unet", &pipeline_.unetParameters(), true},
                {"text_encoder", &pipeline_.textEncoderParameters(), options_.trainsTextEncoder},
                {"vae", &pipeline_.vaeParameters(), false}};
    }

    std::unique_ptr<SampleSource> openData(const Config& config, Log& log) const override {
        return openCaptionedClips(config, pipeline_.clipRequirements(), pipeline_.captionLimits(),
                                  /*takesEmbeddings=*/!options_.trainsTextEncoder, log);
    }

    Encoders encoders() const override { return encoders_; }

    std::vector<Update> updates() const override {
        return {{"denoiser", {"unet", "text_encoder"}, [this](const Batch& batch) { return losses(batch); }}};
    }

    void preview(const PreviewContext& context) const override {
        previewPrompts(pipeline_, pipeline_.unet(), encoders_, previewOptions_, context);
    }

    void exportTo(const fs::path& folder, at::ScalarType type) const override {
        if (options_.lora.exportsAdapters()) return saveLoraWeights(folder, options_.lora, loraModels_, type);
        pipeline_.save(folder_, folder, stateDict(pipeline_.unetParameters(), type), type);
    }

private:
    Losses losses(const Batch& batch) const {
        const Tensor& latentMean = batch.tensors.at(latentMeanName);
        const Tensor encoderHiddenStates = options_.trainsTextEncoder
                                               ? pipeline_.encodePrompt(batch.captions, latentMean.device())
                                               : batch.tensors.at(textEmbeddingName);
        const TrainingNoise noise = noiseSampler_(batch, latentMean.sizes().slice(1), latentMean.device());
        const DropoutArgs pass{.dropout = batch.isTraining ? options_.dropout : 0, .seeds = batch.seeds};
        return {{"loss", pipeline_.loss(pipeline_.unet(pass), latentMean, batch.tensors.at(latentStdName),
                                        encoderHiddenStates, noise)}};
    }

    TextToVideoOptions options_;
    ModelFolder folder_;
    Pipeline pipeline_;
    TrainingNoiseSampler noiseSampler_;
    PromptPreviewOptions previewOptions_;
    Encoders encoders_;
    std::vector<LoraModel> loraModels_{{"unet.", &pipeline_.unetParameters()}};
};

}  // namespace

std::unique_ptr<Recipe> create(const Config& config, Log& log) {
    return config.blame("model.path", [&] { return std::make_unique<TextToVideo>(config, log); });
}

}  // namespace reelsmith::text2video
