#include "trainer/diffusion/ddim_scheduler.h"

#include <cmath>

namespace reelsmith {

// A file written for another sampler may lack clip_sample. Latents are not bounded, so that means no.
DdimScheduler::DdimScheduler(const JsonFile& config)
    : schedule_(config),
      spacing_(config.get<std::string>("timestep_spacing", "leading")),
      offset_(config.get<int64_t>("steps_offset", 0)),
      finalAlphaBar_(config.get("set_alpha_to_one", true) ? 1 : schedule_.alphaCumprod(0)),
      clip_(config.get("clip_sample", false) ? config.get("clip_sample_range", 1.0) : 0) {
    config.expect("thresholding", false);
    if (offset_ != 0) config.expect("steps_offset", 1);
    if (spacing_ != "leading" && spacing_ != "trailing" && spacing_ != "linspace") {
        config.reject("timestep_spacing", "must be leading, trailing or linspace");
    }
}

std::vector<int64_t> DdimScheduler::timesteps(int64_t steps) const {
    const int64_t length = schedule_.length();
    const int64_t most = length - (spacing_ == "leading" ? offset_ : 0);
    if (steps > most) throw BadInput("this model's noise schedule allows at most {} steps", most);
    const auto nearest = [](int64_t numerator, int64_t denominator) {  // halves go to even, as in NumPy
        return std::llrint(static_cast<double>(numerator) / static_cast<double>(denominator));
    };
    std::vector<int64_t> result;
    for (int64_t i = steps - 1; i >= 0; --i) {
        if (spacing_ == "leading") {
            result.push_back(i * (length / steps) + offset_);
        } else if (spacing_ == "trailing") {
            result.push_back(nearest((i + 1) * length, steps) - 1);
        } else {
            result.push_back(nearest(i * (length - 1), std::max<int64_t>(steps - 1, 1)));
        }
    }
    return result;
}

Tensor DdimScheduler::sample(Tensor latents, int64_t steps, double eta, const Denoiser& denoise,
                             const VarianceNoise& fresh) const {
    const std::vector<int64_t> times = timesteps(steps);
    for (size_t i = 0; i < times.size(); ++i) {
        auto [clean, noise] = schedule_.convertModelOutput(denoise(latents, times[i]), latents, times[i]);
        if (clip_ > 0) clean = clean.clamp(-clip_, clip_);

        const double now = schedule_.alphaCumprod(times[i]);
        const double next = i + 1 < times.size() ? schedule_.alphaCumprod(times[i + 1]) : finalAlphaBar_;
        const double variance = eta * eta * (1 - next) / (1 - now) * (1 - now / next);
        latents = std::sqrt(next) * clean + std::sqrt(std::max(1 - next - variance, 0.0)) * noise;
        if (variance > 0) latents = latents + std::sqrt(variance) * fresh(times[i]);
    }
    return latents;
}

Tensor applyGuidance(const Tensor& answers, double scale) {
    const auto halves = answers.chunk(2);
    return halves[0] + scale * (halves[1] - halves[0]);
}

}  // namespace reelsmith
