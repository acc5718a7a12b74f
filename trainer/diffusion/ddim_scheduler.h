#pragma once

#include <functional>

#include "trainer/config/config.h"
#include "trainer/diffusion/noise_schedule.h"

namespace reelsmith {

/// diffusers' DDIMScheduler with its denoising loop, from a scheduler_config.json.
class DdimScheduler {
public:
    explicit DdimScheduler(const JsonFile& config);

    const NoiseSchedule& schedule() const { return schedule_; }

    /// Exactly `numInferenceSteps` timesteps, descending. Throws BadInput if the schedule has too few.
    std::vector<int64_t> timesteps(int64_t numInferenceSteps) const;

    /// Returns the model's output, with any guidance applied.
    using Predict = std::function<Tensor(const Tensor& latents, int64_t timestep)>;
    /// Unit Gaussian noise in the shape of the latents; called only when eta is above 0.
    using VarianceNoise = std::function<Tensor(int64_t timestep)>;

    /// Denoises `latents`, which start as pure noise.
    Tensor sample(Tensor latents, int64_t numInferenceSteps, double eta, const Predict& predict,
                  const VarianceNoise& varianceNoise) const;

private:
    NoiseSchedule schedule_;
    std::string timestepSpacing_;
    int64_t stepsOffset_;
    double finalAlphaCumprod_;
    double clipSampleRange_;  // 0 is no clipping
};

struct DdimOptions {
    int64_t numInferenceSteps = 50;
    double guidanceScale = 9;
    double eta = 0;

    /// From the `preview` settings. Throws ConfigError if `scheduler` cannot take that many steps.
    static DdimOptions from(const Config& config, const DdimScheduler& scheduler);
};

/// All the noise of one DDIM run, [seeds,shape...]. Each sample's depends only on its own seed.
struct SamplingNoise {
    std::vector<Seed> seeds;
    Shape shape;
    Device device;

    Tensor initialLatents() const { return randnPerSample(seeds, "start", shape, device); }
    /// As a VarianceNoise.
    Tensor operator()(int64_t timestep) const {
        return randnPerSample(seeds, std::to_string(timestep), shape, device);
    }
};

/// Classifier-free guidance, for a model output [2B,...] whose first half is the unconditional one.
Tensor applyGuidance(const Tensor& modelOutput, double guidanceScale);

}  // namespace reelsmith
