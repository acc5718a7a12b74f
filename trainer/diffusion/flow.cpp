#include "trainer/diffusion/flow.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "trainer/weights/transfer.h"

namespace reelsmith::flow {
namespace {

/// The level below which lies `fraction` of the draws in `range`, by bisection.
double quantileWithin(const SigmaDistribution& distribution, const SigmaRange& range, double fraction) {
    if (!distribution.isLogitNormal) return std::lerp(range.min, range.max, fraction);
    const auto deviations = [&](double sigma) {
        return (std::log(sigma / (1 - sigma)) - distribution.logitMean) / distribution.logitStd;
    };
    // The cumulative probability, less 1 in the upper tail, where it would round to 1.
    const double side = deviations(range.min) > 0 ? 1 : -1;
    const auto cumulative = [&](double sigma) {
        return -side * std::erfc(side * deviations(sigma) / std::numbers::sqrt2);
    };
    const double wanted = std::lerp(cumulative(range.min), cumulative(range.max), fraction);
    SigmaRange bracket = range;
    for (int halving = 0; halving < 48; ++halving) {
        const double middle = std::midpoint(bracket.min, bracket.max);
        (cumulative(middle) < wanted ? bracket.min : bracket.max) = middle;
    }
    return std::midpoint(bracket.min, bracket.max);
}

}  // namespace

double fluxShift(int64_t tokens) {
    return std::exp(std::lerp(0.5, 1.15, static_cast<double>(tokens - 256) / (4096 - 256)));
}

SigmaDistribution SigmaDistribution::from(const Config& config) {
    return {.isLogitNormal = config.text("diffusion.timesteps") == "logit_normal",
            .logitMean = config.real("diffusion.logit_mean"),
            .logitStd = config.real("diffusion.logit_std")};
}

double SigmaDistribution::sample(Seed seed, double shift, const SigmaRange& range) const {
    if (range.min > 0 || range.max < 1) {
        const SigmaRange unshifted{shiftSigma(range.min, 1 / shift),
                                   std::min(shiftSigma(range.max, 1 / shift), 1.0)};
        return shiftSigma(quantileWithin(*this, unshifted, seed.uniform()), shift);
    }
    double sigma = seed.uniform();
    if (isLogitNormal) {
        const double normal =  // Box–Muller
            std::sqrt(-2 * std::log(1 - sigma)) * std::cos(2 * std::numbers::pi * (seed / "angle").uniform());
        sigma = 1 / (1 + std::exp(-logitMean - logitStd * normal));
    }
    return shiftSigma(sigma, shift);
}

Tensor perSample(const std::vector<double>& values, Device device) {
    return toDevice(at::tensor(values).to(at::kFloat), device).view({-1, 1, 1, 1, 1});
}

std::vector<double> eulerSigmas(int64_t steps, double shift) {
    const double lowest = shiftSigma(1 / numTrainTimesteps, shift);  // diffusers shifts this end twice
    std::vector<double> sigmas(steps + 1);
    for (int64_t step = 0; step < steps; ++step) {
        const double done = static_cast<double>(step) / static_cast<double>(std::max<int64_t>(steps - 1, 1));
        sigmas[step] = shiftSigma(std::lerp(1.0, lowest, done), shift);
    }
    return sigmas;
}

std::vector<double> wanSigmas(int64_t steps, double shift) {
    std::vector<double> sigmas(steps + 1);
    for (int64_t step = 0; step < steps; ++step)
        sigmas[step] =
            shiftSigma(0.999 * (1 - static_cast<double>(step) / static_cast<double>(steps)), shift);
    return sigmas;
}

Tensor sampleEuler(Tensor latents, const std::vector<double>& sigmas,
                   const std::function<Tensor(const Tensor&, double)>& predict) {
    for (size_t step = 0; step + 1 < sigmas.size(); ++step)
        latents = latents.add(predict(latents, sigmas[step]), sigmas[step + 1] - sigmas[step]);
    return latents;
}

}  // namespace reelsmith::flow
