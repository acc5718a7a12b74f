#pragma once

#include "trainer/base/json.h"
#include "trainer/config/config.h"
#include "trainer/weights/tensor.h"

namespace reelsmith {

/// How much noise each timestep has, and what the denoiser predicts, from a scheduler_config.json.
class NoiseSchedule {
public:
    explicit NoiseSchedule(const JsonFile& config);

    int64_t length() const { return std::ssize(alphaBars_); }
    /// The share of the variance that is still signal.
    double alphaCumprod(int64_t timestep) const { return alphaBars_.at(timestep); }

    struct Example {
        Tensor noisy;
        Tensor target;  ///< what the denoiser should answer
    };
    /// clean and noise are [B,...], with a timestep for each row.
    Example addNoise(const Tensor& clean, const Tensor& noise, const std::vector<int64_t>& timesteps) const;

    /// The mean squared error in fp32, with each row weighted by min-SNR unless `gamma` is 0.
    Tensor loss(const Tensor& answer, const Tensor& target, const std::vector<int64_t>& timesteps,
                double gamma) const;

    struct Estimate {
        Tensor clean;
        Tensor noise;
    };
    /// What the denoiser's `answer` for `noisy` implies.
    Estimate convertModelOutput(const Tensor& answer, const Tensor& noisy, int64_t timestep) const;

private:
    std::vector<double> alphaBars_;  // in double whatever the model's precision
    bool predictsVelocity_;
};

/// A model's scheduler config with the changes that the `diffusion` settings ask for. Throws ConfigError.
JsonFile withDiffusionSettings(const JsonFile& scheduler, const Config& config);

/// Likewise with the beta settings too, and sampled as AnimateDiff does: unclipped, and down to no noise at
/// all.
JsonFile withBetaSettings(const JsonFile& scheduler, const Config& config, bool hasMotion);

}  // namespace reelsmith
