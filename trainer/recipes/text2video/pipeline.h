#pragma once

#include "trainer/recipes/common/lora/lora_training.h"
#include "trainer/recipes/common/stable_diffusion/pipeline.h"
#include "trainer/recipes/text2video/model_folder.h"

namespace reelsmith::text2video {

/// A pipeline with ModelScope's UNet as its denoiser.
class Pipeline : public StableDiffusionPipeline {
public:
    /// Checks that the parts fit each other, and reads no weights. With a `config`, the UNet has the adapters
    /// that it asks for. Throws BadInput.
    Pipeline(const ModelFolder& folder, const JsonFile& scheduler, const Config* config = nullptr)
        : StableDiffusionPipeline(folder, scheduler),
          unet_(config == nullptr ? Weights(unetParameters_)
                                  : injectAdapters(unetParameters_, *config, isAttentionProjection),
                folder.unetConfig()) {
        expectFit(folder.unetConfig());
    }
    explicit Pipeline(const ModelFolder& folder) : Pipeline(folder, folder.scheduler()) {}

    ParameterSet& unetParameters() { return unetParameters_; }
    const ParameterSet& unetParameters() const { return unetParameters_; }

    Denoiser denoiser(const DropoutArgs& pass = {}) const {
        return [this, pass](const Tensor& noisy, const Tensor& timesteps, const Tensor& text) {
            return unet_(noisy, timesteps, text, pass);
        };
    }

private:
    ParameterSet unetParameters_;
    UNet3DConditionModel unet_;
};

}  // namespace reelsmith::text2video
