#pragma once

#include <functional>

#include "trainer/diffusion/noise_schedule.h"

namespace reelsmith {

/// The DDIM sampler, set up by a scheduler_config.json.
class DdimScheduler {
public:
    explicit DdimScheduler(const JsonFile& config);

    const NoiseSchedule& schedule() const { return schedule_; }

    /// Exactly `steps` timesteps, descending. Throws BadInput if the schedule has too few.
    std::vector<int64_t> timesteps(int64_t steps) const;

    using Denoiser = std::function<Tensor(const Tensor& noisy, int64_t timestep)>;
    /// Unit Gaussian noise in the shape of the latents; only asked for when eta is above 0.
    using VarianceNoise = std::function<Tensor(int64_t timestep)>;

    /// Takes pure noise to clean latents.
    Tensor sample(Tensor latents, int64_t steps, double eta, const Denoiser& denoise,
                  const VarianceNoise& fresh) const;

private:
    NoiseSchedule schedule_;
    std::string spacing_;
    int64_t offset_;
    double finalAlphaBar_;
    double clip_;  // 0 is none
};

/// Classifier-free guidance over a batch [2B,...] whose first half had the negative prompt.
Tensor applyGuidance(const Tensor& answers, double scale);

}  // namespace reelsmith
