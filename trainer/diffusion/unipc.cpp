// If the clean latents x₀ were known, a step from σ to σ' would be exact: x' = lerp(x₀, x, σ'/σ). UniPC takes
// that step with an x₀ that it extrapolates, along λ, from the network's latest estimates. Once the network
// has run at σ', it takes the step again with that estimate too.

#include "trainer/diffusion/unipc.h"

#include <cmath>

namespace reelsmith::flow {
namespace {

/// λ. It is infinite for pure noise, which diffusers avoids by the same margin.
double halfLogSnr(double sigma) {
    sigma = std::min(sigma, 1 - 1e-6);
    return std::log((1 - sigma) / sigma);
}

/// How far a step's x₀ moves from the estimate at its start towards those at the levels before and after.
struct UniPcWeights {
    double predictorBefore = 0;
    double correctorBefore = 0;
    double correctorAfter = 0.5;
};

/// For any step but the last. The first has no level before it, and is of order 1.
UniPcWeights uniPcWeights(const std::vector<double>& sigmas, size_t step) {
    if (step == 0) return {};
    const double start = halfLogSnr(sigmas[step]);
    const double h = halfLogSnr(sigmas[step + 1]) - start;
    const double r = (halfLogSnr(sigmas[step - 1]) - start) / h;  // where the level before lies, in steps
    // The mean and the mean square of the position within the step, as the exact solution weights it.
    const double mean = -1 / std::expm1(-h) - 1 / h;
    const double meanSquare = -1 / std::expm1(-h) - 2 * mean / h;
    const double rho = (mean - meanSquare) / (1 - r);
    return {.predictorBefore = 0.5 / r, .correctorBefore = rho / r, .correctorAfter = mean - rho};
}

}  // namespace

Tensor sampleUniPc(Tensor latents, const std::vector<double>& sigmas,
                   const std::function<Tensor(const Tensor&, double)>& predict) {
    const auto estimateClean = [&](const Tensor& noisy, double sigma) {
        return noisy.sub(predict(noisy, sigma), sigma);
    };
    if (sigmas.size() < 2) return latents;
    Tensor clean = estimateClean(latents, sigmas[0]);
    Tensor before = clean;
    for (size_t step = 0; step + 2 < sigmas.size(); ++step) {
        const UniPcWeights weights = uniPcWeights(sigmas, step);
        const double kept = sigmas[step + 1] / sigmas[step];
        const Tensor predicted = at::lerp(at::lerp(clean, before, weights.predictorBefore), latents, kept);
        Tensor after = estimateClean(predicted, sigmas[step + 1]);
        const Tensor corrected =
            at::lerp(clean, before, weights.correctorBefore).add(after - clean, weights.correctorAfter);
        latents = at::lerp(corrected, latents, kept);
        before = std::exchange(clean, std::move(after));
    }
    return clean;  // the last step is of order 1, and at σ = 0 nothing else is left
}

}  // namespace reelsmith::flow
