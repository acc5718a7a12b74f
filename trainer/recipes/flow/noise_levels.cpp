#include "trainer/recipes/flow/noise_levels.h"

namespace reelsmith::flow {

NoiseLevels::NoiseLevels(const Config& config, const Pipeline& pipeline)
    : distribution_(SigmaDistribution::from(config)),
      shiftTokens_(config.integer("diffusion.shift_tokens")),
      patchSize_(pipeline.model->family().spec().patchSize),
      range_{config.real("diffusion.min_sigma"), config.real("diffusion.max_sigma")} {
    if (const auto* given = std::get_if<double>(&config.value("diffusion.shift"))) shift_ = *given;
    if (!shift_ && shiftTokens_ > 0)
        config.reject("diffusion.shift_tokens",
                      "needs a number in diffusion.shift, since flux has its own rule");
    if (range_.isEmpty()) config.reject("diffusion.min_sigma", "must be below diffusion.max_sigma");
    for (const Denoiser* denoiser : pipeline.trainedDenoisers()) {
        const SigmaRange& own = denoiser->sigmas;
        if (!range_.within(own).isEmpty()) continue;
        config.reject(
            range_.min >= own.max ? "diffusion.min_sigma" : "diffusion.max_sigma",
            fmt::format("leaves the {} expert none of its noise levels, which are from {} to {}; widen "
                        "the range, or choose the other in model.experts",
                        denoiser->spec.expert, own.min, own.max));
    }
}

double NoiseLevels::shiftFor(at::IntArrayRef latents) const {
    const int64_t frameTokens = latents[2] / patchSize_ * (latents[3] / patchSize_);
    if (!shift_) return fluxShift(frameTokens);
    if (shiftTokens_ == 0) return *shift_;
    return *shift_ *
           std::sqrt(static_cast<double>(latents[1] * frameTokens) / static_cast<double>(shiftTokens_));
}

std::vector<double> NoiseLevels::sample(const std::vector<Seed>& seeds, const Denoiser& denoiser,
                                        at::IntArrayRef latents) const {
    const double shift = shiftFor(latents);
    std::vector<double> sigmas(seeds.size());
    std::ranges::transform(seeds, sigmas.begin(), [&](Seed seed) {
        return distribution_.sample(seed / "timestep", shift, range_.within(denoiser.sigmas));
    });
    return sigmas;
}

}  // namespace reelsmith::flow
