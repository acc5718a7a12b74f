#pragma once

#include "trainer/diffusion/flow.h"
#include "trainer/recipes/flow/pipeline.h"

namespace reelsmith::flow {

/// Draws the noise levels of training: the `diffusion` settings, within each denoiser's own range.
class NoiseLevels {
public:
    /// Throws ConfigError if a denoiser that trains is left no level.
    NoiseLevels(const Config& config, const Pipeline& pipeline);

    /// One for each seed, for latents [B,f,h,w,C].
    std::vector<double> sample(const std::vector<Seed>& seeds, const Denoiser& denoiser,
                               at::IntArrayRef latents) const;

private:
    double shiftFor(at::IntArrayRef latents) const;

    SigmaDistribution distribution_;
    std::optional<double> shift_;  // none is FLUX's
    int64_t shiftTokens_;
    int64_t patchSize_;
    SigmaRange range_;
};

}  // namespace reelsmith::flow
