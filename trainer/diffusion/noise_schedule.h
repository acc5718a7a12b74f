#pragma once

#include "trainer/base/json.h"
#include "trainer/weights/tensor.h"

namespace reelsmith {

/// DDPM's forward process and the model's prediction type, from a scheduler_config.json.
class NoiseSchedule {
public:
    explicit NoiseSchedule(const JsonFile& config);

    int64_t numTrainTimesteps() const { return std::ssize(alphasCumprod_); }
    double alphaCumprod(int64_t timestep) const { return alphasCumprod_.at(timestep); }

    struct NoisyBatch {
        Tensor noisyLatents;
        Tensor target;  ///< the noise, or the velocity under v prediction
    };
    /// `latents` and `noise` are [B,...], with a timestep for each sample.
    NoisyBatch addNoise(const Tensor& latents, const Tensor& noise,
                        const std::vector<int64_t>& timesteps) const;

    /// The mean squared error in fp32, with min-SNR weighting unless `snrGamma` is 0.
    Tensor loss(const Tensor& modelPred, const Tensor& target, const std::vector<int64_t>& timesteps,
                double snrGamma) const;

    struct Prediction {
        Tensor originalSample;  ///< x0
        Tensor epsilon;
    };
    Prediction convertModelOutput(const Tensor& modelOutput, const Tensor& sample, int64_t timestep) const;

private:
    std::vector<double> alphasCumprod_;  // in double whatever the model's precision
    bool predictsVelocity_;
};

}  // namespace reelsmith
