#include "trainer/dataset/scan/encoded_clip.h"
#include "trainer/diffusion/scheduler_config.h"
#include "trainer/models/unet/motion_files.h"
#include "trainer/recipes/animatediff/motion_unet.h"
#include "trainer/recipes/common/lora/lora_export.h"
#include "trainer/recipes/common/stable_diffusion/prompt_previews.h"
#include "trainer/recipes/registry.h"
#include "trainer/weights/state_dict.h"

namespace reelsmith::animatediff {
namespace {

class AnimateDiff : public Recipe {
public:
    AnimateDiff(const Config& config, Log& log)
        : folder_(ModelSources::from(config).base.resolve(log)),
          unet_(config, folder_.path() / "unet", log),
          pipeline_(folder_,
                    withBetaSettings(folder_.schedulerConfig(), config, unet_.config().motion.has_value())),
          noiseSampler_(config, pipeline_.scheduler().schedule()),
          previewOptions_(PromptPreviewOptions::from(config, pipeline_)),
          encoders_(pipeline_.encoders(previewOptions_.allPrompts())) {
        pipeline_.checkCompatible(unet_.config());
        pipeline_.vaeParameters().loader().bind(folder_.vaeWeights());
        pipeline_.textEncoderParameters().loader().bind(folder_.textWeights());
    }

    std::vector<Network> networks() override {
        return {{"unet", &unet_.parameters(), true},
                {"text_encoder", &pipeline_.textEncoderParameters(), false},
                {"vae", &pipeline_.vaeParameters(), false}};
    }

    std::unique_ptr<SampleSource> openData(const Config& config, Log& log) const override {
        const auto& motion = unet_.config().motion;
        return openCaptionedClips(config, pipeline_.clipRequirements(), pipeline_.captionLimits(),
                                  /*takesEmbeddings=*/true, log, motion ? motion->positions : 0);
    }

    Encoders encoders() const override { return encoders_; }

    std::vector<Update> updates() const override {
        return {{"denoiser", {"unet"}, [this](const Batch& batch) { return losses(batch); }}};
    }

    void preview(const PreviewContext& context) const override {
        previewPrompts(pipeline_, std::cref(unet_), encoders_, previewOptions_, context);
    }

    /// Writes only the layers that could train.
    void exportTo(const fs::path& folder, at::ScalarType type) const override {
        const MotionUnetOptions& options = unet_.options();
        if (options.lora.exportsAdapters())
            return exportLora(folder, options.lora, {{"unet", unet_.loraModel().parameters}}, type);
        const ParameterSet& parameters = unet_.parameters();
        if (options.trained != TrainedLayers::Image)
            writeMotionModules(folder, stateDict(parameters, type, UNetMotionModel::isMotionKey),
                               unet_.config());
        if (options.trained != TrainedLayers::Motion)
            pipeline_.save(folder_, folder, stateDict(parameters, type, UNetMotionModel::isBaseKey), type);
    }

private:
    Losses losses(const Batch& batch) const {
        const Tensor& latentMean = batch.tensors.at(latentMeanName);
        const TrainingNoise noise = noiseSampler_(batch, latentMean.sizes().slice(1), latentMean.device());
        return {{"loss", pipeline_.loss(std::cref(unet_), latentMean, batch.tensors.at(latentStdName),
                                        batch.tensors.at(textEmbeddingName), noise)}};
    }

    PipelineFolder folder_;
    MotionUnet unet_;
    StableDiffusionPipeline pipeline_;
    TrainingNoiseSampler noiseSampler_;
    PromptPreviewOptions previewOptions_;
    Encoders encoders_;
};

}  // namespace

std::unique_ptr<Recipe> create(const Config& config, Log& log) {
    return config.blame("model.path", [&] { return std::make_unique<AnimateDiff>(config, log); });
}

}  // namespace reelsmith::animatediff
