#include "trainer/diffusion/flow.h"

#include <cmath>
#include <numbers>

#include "trainer/weights/transfer.h"

namespace reelsmith::flow {

SigmaDistribution SigmaDistribution::from(const Config& config) {
    return {.isLogitNormal = config.text("diffusion.timesteps") == "logit_normal",
            .logitMean = config.real("diffusion.logit_mean"),
            .logitStd = config.real("diffusion.logit_std"),
            .shift = config.real("diffusion.shift")};
}

double SigmaDistribution::sample(Seed seed) const {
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

Tensor sampleEuler(Tensor latents, const std::vector<double>& sigmas,
                   const std::function<Tensor(const Tensor&, double)>& predict) {
    for (size_t step = 0; step + 1 < sigmas.size(); ++step)
        latents = latents.add(predict(latents, sigmas[step]), sigmas[step + 1] - sigmas[step]);
    return latents;
}

}  // namespace reelsmith::flow
