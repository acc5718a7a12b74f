#pragma once

#include "trainer/recipes/pose/animation.h"

namespace reelsmith::pose {

/// All the networks of the recipe, and its loss.
class Pipeline {
public:
    /// Checks that the parts fit each other, and reads no weights. Throws BadInput.
    Pipeline(const Config& config, Log& log);

    /// The four that may train, then the frozen encoders.
    std::vector<Network> networks();
    const std::vector<Network>& trainable() const { return trainable_; }
    const std::vector<LoraModel>& adapted() const { return adapted_; }
    Animation::Pipeline parts() const { return {denoiser_, encoders_, sampler_}; }
    int reduction() const { return static_cast<int>(encoders_.vaeSizes().reduction()); }

    /// The random draws of one batch.
    struct TrainingNoise {
        Tensor posteriorNoise;  ///< [B,F,h,w,C]
        Tensor referenceNoise;  ///< [B,1,h,w,C]
        Tensor noise;           ///< [B,F,h,w,C]
        std::vector<int64_t> timesteps;

        double snrGamma = 0;
    };
    TrainingNoise draw(const Batch& batch, const Config& config) const;
    /// `tensors` are a batch of what PoseSource gives.
    Tensor loss(const NamedTensors& tensors, const TrainingNoise& draws) const;

private:
    fs::path unetFolder_;
    FrozenEncoders encoders_;
    Denoiser denoiser_;
    DdimScheduler sampler_;
    std::vector<Network> trainable_;
    std::vector<LoraModel> adapted_;
};

}  // namespace reelsmith::pose
