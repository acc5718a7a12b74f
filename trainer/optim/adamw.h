#pragma once

#include "trainer/config/config.h"
#include "trainer/weights/safetensors.h"

namespace reelsmith {

struct AdamWOptions {
    double beta1 = 0.9;
    double beta2 = 0.999;
    double epsilon = 1e-8;
    double weightDecay = 0.01;

    static AdamWOptions from(const Config& config);
};

/// AdamW through LibTorch's fused kernel, on the CPU and on CUDA.
class AdamW {
public:
    /// Makes the tensors require gradients.
    AdamW(const NamedTensors& parameters, const AdamWOptions& options);

    /// Scales the gradients down to an overall norm of `limit`, unless that is 0. Returns the norm before.
    Tensor clipGradients(double limit);

    /// Updates the parameters that have a gradient, and frees the gradients.
    void step(double learningRate);

    /// "NAME.exp_avg", "NAME.exp_avg_sq" and "NAME.step" for each parameter.
    NamedTensors state() const;
    void restore(const TensorFile& file);

private:
    struct Slot {
        std::string name;
        Tensor parameter;
        Tensor mean;
        Tensor meanSquare;
        Tensor steps;
    };
    /// One field of the slots that have a gradient.
    std::vector<Tensor> active(Tensor Slot::* field) const;
    std::vector<Tensor> gradients() const;

    std::vector<Slot> slots_;
    AdamWOptions options_;
};

}  // namespace reelsmith
