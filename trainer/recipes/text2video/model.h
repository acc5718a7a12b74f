#pragma once

#include "trainer/recipes/common/latent_diffusion.h"
#include "trainer/recipes/text2video/model_folder.h"

namespace reelsmith::text2video {

/// A pipeline with ModelScope's UNet as its denoiser.
class Model : public LatentDiffusion {
public:
    /// Checks that the parts fit each other, and reads no weights. Throws BadInput.
    Model(const ModelFolder& folder, const JsonFile& scheduler)
        : LatentDiffusion(folder, scheduler), unet_(Weights(unetParameters_), folder.unetConfig()) {
        expectFit(folder.unetConfig());
    }
    explicit Model(const ModelFolder& folder) : Model(folder, folder.scheduler()) {}

    ParameterSet& unetParameters() { return unetParameters_; }
    const ParameterSet& unetParameters() const { return unetParameters_; }

    Denoiser denoiser(const Pass& pass = {}) const {
        return [this, pass](const Tensor& noisy, const Tensor& timesteps, const Tensor& text) {
            return unet_(noisy, timesteps, text, pass);
        };
    }

private:
    ParameterSet unetParameters_;
    UNet3d unet_;
};

}  // namespace reelsmith::text2video
