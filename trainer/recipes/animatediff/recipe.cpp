#include "trainer/dataset/scan/encoded_clip.h"
#include "trainer/hub/hub.h"
#include "trainer/models/unet/motion_files.h"
#include "trainer/recipes/animatediff/motion_unet.h"
#include "trainer/recipes/common/captions/caption_checks.h"
#include "trainer/recipes/common/lora/lora_export.h"
#include "trainer/recipes/common/stable_diffusion/prompt_previews.h"
#include "trainer/recipes/registry.h"
#include "trainer/weights/state_dict.h"

namespace reelsmith::animatediff {
namespace {

class AnimateDiff : public Recipe {
public:
    AnimateDiff(const Config& config, Log& log)
        : config_(config),
          folder_(resolveModelPath(config.text("model.path"), log,
                                   PipelineFolder::wanted(config.text("model.unet").empty()))),
          unet_(config, folder_.path() / "unet", log),
          model_(folder_, withBetaSettings(folder_.scheduler(), config, unet_.sizes().motion.has_value())),
          encoders_(model_.encoders(config, /*withText=*/true)) {
        model_.expectFit(unet_.sizes());
        model_.vaeParameters().loader().bind(folder_.vaeWeights());
        model_.textParameters().loader().bind(folder_.textWeights());
        model_.expectPreviewSteps(config);
    }

    std::vector<Network> networks() override {
        return {{"unet", &unet_.parameters(), true},
                {"text_encoder", &model_.textParameters(), false},
                {"vae", &model_.vaeParameters(), false}};
    }

    std::unique_ptr<SampleSource> openData(const Config& config, Log& log) const override {
        const auto& motion = unet_.sizes().motion;
        return openCaptionedClips(config, model_.needs(), model_.captionLimits(), /*takesEmbeddings=*/true,
                                  log, motion ? motion->positions : 0);
    }

    Encoders encoders() const override { return encoders_; }

    std::vector<Update> updates() const override {
        return {{"denoiser", {"unet"}, [this](const Batch& batch) { return losses(batch); }}};
    }

    void preview(const PreviewContext& context) const override {
        previewPrompts(model_, std::cref(unet_), encoders_, config_, context);
    }

    /// Only what may have trained.
    void exportTo(const fs::path& folder, at::ScalarType type) const override {
        const ParameterSet& parameters = unet_.parameters();
        if (exportsAdapters(config_))
            return exportLora(folder, config_, {{"unet", unet_.adapted().at(0).parameters}}, type);
        if (unet_.sizes().motion)
            writeMotionModules(folder, stateDict(parameters, type, UNetMotionModel::isMotionKey),
                               unet_.sizes());
        if (config_.text("model.train") != "motion")
            model_.write(folder_, folder, stateDict(parameters, type, UNetMotionModel::isBaseKey), type);
    }

private:
    Losses losses(const Batch& batch) const {
        const Tensor& mean = batch.tensors.at(latentMeanName);
        return {
            {"loss", model_.loss(std::cref(unet_), mean, batch.tensors.at(latentStdName),
                                 batch.tensors.at(textEmbeddingName), model_.draw(batch, mean, config_))}};
    }

    Config config_;
    PipelineFolder folder_;
    MotionUnet unet_;
    StableDiffusionPipeline model_;
    Encoders encoders_;
};

}  // namespace

std::unique_ptr<Recipe> create(const Config& config, Log& log) {
    return config.blame("model.path", [&] { return std::make_unique<AnimateDiff>(config, log); });
}

}  // namespace reelsmith::animatediff
