#pragma once

// Flow matching: at noise level σ a latent is (1 − σ) clean + σ noise, its timestep is 1000 σ, and a network
// predicts the velocity, noise − clean.

#include <functional>

#include "trainer/config/config.h"
#include "trainer/weights/tensor.h"

namespace reelsmith::flow {

inline constexpr double numTrainTimesteps = 1000;

/// A `shift` above 1 moves σ towards noise. 1 / `shift` undoes it.
constexpr double shiftSigma(double sigma, double shift) {
    return shift * sigma / (1 + (shift - 1) * sigma);
}

/// FLUX's shift for a picture of this many tokens: diffusers' calculate_shift, as a factor.
double fluxShift(int64_t tokens);

/// Noise levels from `min` up to `max`.
struct SigmaRange {
    double min = 0;
    double max = 1;

    bool isEmpty() const { return min >= max; }
    SigmaRange within(const SigmaRange& other) const {
        return {std::max(min, other.min), std::min(max, other.max)};
    }
};

/// How training draws its noise levels before the shift.
struct SigmaDistribution {
    bool isLogitNormal = true;  ///< or else uniform
    double logitMean = 0;
    double logitStd = 1;

    static SigmaDistribution from(const Config& config);
    /// As diffusers' compute_density_for_timestep_sampling, and then shifted. Within `range` the levels keep
    /// their relative frequencies.
    double sample(Seed seed, double shift, const SigmaRange& range = {}) const;
};

/// [B] -> [B,1,1,1,1] in fp32
Tensor perSample(const std::vector<double>& values, Device device);

/// A scheduler's add_noise, or scale_noise.
inline Tensor addNoise(const Tensor& clean, const Tensor& noise, const Tensor& sigmas) {
    return at::lerp(clean, noise, sigmas);
}

/// The clean latents that a velocity implies.
inline Tensor predictOriginal(const Tensor& noisy, const Tensor& velocity, const Tensor& sigmas) {
    return at::addcmul(noisy, velocity, sigmas, -1);
}

/// The `sigmas` of diffusers' FlowMatchEulerDiscreteScheduler: one for each step, and then 0.
std::vector<double> eulerSigmas(int64_t steps, double shift);

/// Those of Wan's own samplers, which are spaced evenly from 0.999 to 0 before the shift.
std::vector<double> wanSigmas(int64_t steps, double shift);

/// Euler's method from the first of `sigmas` to the last. `predict` gives the velocity.
Tensor sampleEuler(Tensor latents, const std::vector<double>& sigmas,
                   const std::function<Tensor(const Tensor& noisy, double sigma)>& predict);

}  // namespace reelsmith::flow
