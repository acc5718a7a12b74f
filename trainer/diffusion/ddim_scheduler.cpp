#include "trainer/diffusion/ddim_scheduler.h"

#include <cmath>

namespace reelsmith {

DdimOptions DdimOptions::from(const Config& config, const DdimScheduler& scheduler) {
    const DdimOptions options{.numInferenceSteps = config.integer("preview.steps"),
                              .guidanceScale = config.real("preview.guidance"),
                              .eta = config.real("preview.eta")};
    config.blame("preview.steps", [&] { return scheduler.timesteps(options.numInferenceSteps); });
    return options;
}

// Another scheduler's config may lack clip_sample. Latents are unbounded, so it defaults to false.
DdimScheduler::DdimScheduler(const JsonFile& config)
    : schedule_(config),
      timestepSpacing_(config.get<std::string>("timestep_spacing", "leading")),
      stepsOffset_(config.get<int64_t>("steps_offset", 0)),
      finalAlphaCumprod_(config.get("set_alpha_to_one", true) ? 1 : schedule_.alphaCumprod(0)),
      clipSampleRange_(config.get("clip_sample", false) ? config.get("clip_sample_range", 1.0) : 0) {
    config.expect("thresholding", false);
    if (stepsOffset_ != 0) config.expect("steps_offset", 1);
    if (timestepSpacing_ != "leading" && timestepSpacing_ != "trailing" && timestepSpacing_ != "linspace")
        config.reject("timestep_spacing", "must be leading, trailing or linspace");
}

std::vector<int64_t> DdimScheduler::timesteps(int64_t numInferenceSteps) const {
    const int64_t trainSteps = schedule_.numTrainTimesteps();
    const int64_t maxSteps = trainSteps - (timestepSpacing_ == "leading" ? stepsOffset_ : 0);
    if (numInferenceSteps > maxSteps)
        throw BadInput("this model's noise schedule allows at most {} steps", maxSteps);
    const auto roundedRatio = [](int64_t numerator, int64_t denominator) {  // halves go to even, as in NumPy
        return std::llrint(static_cast<double>(numerator) / static_cast<double>(denominator));
    };
    std::vector<int64_t> result;
    for (int64_t i = numInferenceSteps - 1; i >= 0; --i) {
        if (timestepSpacing_ == "leading") {
            result.push_back(i * (trainSteps / numInferenceSteps) + stepsOffset_);
        } else if (timestepSpacing_ == "trailing") {
            result.push_back(roundedRatio((i + 1) * trainSteps, numInferenceSteps) - 1);
        } else {
            result.push_back(roundedRatio(i * (trainSteps - 1), std::max<int64_t>(numInferenceSteps - 1, 1)));
        }
    }
    return result;
}

Tensor DdimScheduler::sample(Tensor latents, int64_t numInferenceSteps, double eta, const Predict& predict,
                             const VarianceNoise& varianceNoise) const {
    const std::vector<int64_t> steps = timesteps(numInferenceSteps);
    for (size_t i = 0; i < steps.size(); ++i) {
        const int64_t t = steps[i];
        auto [originalSample, epsilon] = schedule_.convertModelOutput(predict(latents, t), latents, t);
        if (clipSampleRange_ > 0) originalSample = originalSample.clamp(-clipSampleRange_, clipSampleRange_);

        const double alpha = schedule_.alphaCumprod(t);
        const double alphaPrev =
            i + 1 < steps.size() ? schedule_.alphaCumprod(steps[i + 1]) : finalAlphaCumprod_;
        const double variance = eta * eta * (1 - alphaPrev) / (1 - alpha) * (1 - alpha / alphaPrev);
        latents = std::sqrt(alphaPrev) * originalSample +
                  std::sqrt(std::max(1 - alphaPrev - variance, 0.0)) * epsilon;
        if (variance > 0) latents = latents + std::sqrt(variance) * varianceNoise(t);
    }
    return latents;
}

Tensor applyGuidance(const Tensor& modelOutput, double guidanceScale) {
    const auto halves = modelOutput.chunk(2);
    return halves[0] + guidanceScale * (halves[1] - halves[0]);
}

}  // namespace reelsmith
