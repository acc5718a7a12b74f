#pragma once

#include "trainer/recipes/common/lora/lora_training.h"
#include "trainer/recipes/common/stable_diffusion/pipeline.h"
#include "trainer/recipes/text2video/model_folder.h"

namespace reelsmith::text2video {

/// diffusers' TextToVideoSDPipeline: Stable Diffusion with ModelScope's 3D UNet.
class Pipeline : public StableDiffusionPipeline {
public:
    /// Checks that the parts fit each other, and reads no weights. Throws BadInput.
    Pipeline(const ModelFolder& folder, const JsonFile& schedulerConfig, const LoraOptions& lora)
        : StableDiffusionPipeline(folder, schedulerConfig),
          unet_(configureLora(unetParameters_, lora, isAttentionProjection), folder.unetConfig()) {
        checkCompatible(folder.unetConfig());
    }
    explicit Pipeline(const ModelFolder& folder) : Pipeline(folder, folder.schedulerConfig(), {}) {}

    ParameterSet& unetParameters() { return unetParameters_; }
    const ParameterSet& unetParameters() const { return unetParameters_; }

    UnetForward unet(const DropoutArgs& pass = {}) const {
        return
            [this, pass](const Tensor& sample, const Tensor& timesteps, const Tensor& encoderHiddenStates) {
                return unet_(sample, timesteps, encoderHiddenStates, pass);
            };
    }

private:
    ParameterSet unetParameters_;
    UNet3DConditionModel unet_;
};

}  // namespace reelsmith::text2video
