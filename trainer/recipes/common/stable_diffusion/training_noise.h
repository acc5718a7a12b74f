#pragma once

#include "trainer/config/config.h"
#include "trainer/dataloader/batch.h"
#include "trainer/diffusion/noise_schedule.h"

namespace reelsmith {

/// The random inputs of one batch's diffusion loss, and its weighting.
struct TrainingNoise {
    Tensor posteriorNoise;  ///< [B,F,h,w,C], to sample the VAE's posterior
    Tensor noise;           ///< [B,F,h,w,C], added to the latents
    std::vector<int64_t> timesteps;
    double snrGamma = 0;  ///< 0 is no min-SNR weighting, as in validation
};

/// Draws each sample's noise and uniform timestep from its seed.
class TrainingNoiseSampler {
public:
    TrainingNoiseSampler(const Config& config, const NoiseSchedule& schedule);

    /// `latentShape` is [F,h,w,C].
    TrainingNoise operator()(const Batch& batch, at::IntArrayRef latentShape, Device device) const;

private:
    int64_t numTrainTimesteps_;
    double snrGamma_;
};

}  // namespace reelsmith
