#pragma once

#include <set>

#include "trainer/optim/parameter_groups.h"

namespace reelsmith {

struct AdamWOptions {
    double beta1 = 0.9;
    double beta2 = 0.999;
    double epsilon = 1e-8;
    bool eightBit = false;

    static AdamWOptions from(const Config& config);

    /// Small tensors keep fp32 moments, which cost little and are the most easily upset.
    bool quantizes(int64_t elements) const { return eightBit && elements >= 4096; }
    /// The size of the state for one tensor.
    int64_t stateBytes(int64_t elements) const;
};

/// AdamW with fused kernels on the CPU and on CUDA: LibTorch's for fp32 moments, ours for 8-bit ones.
class AdamW {
public:
    struct Member {
        std::string name;
        Tensor parameter;
        ParamGroupOptions groupOptions;
        Shape shape = parameter.sizes().vec();  ///< of the whole, if `parameter` is a rank's piece
    };

    /// Makes the tensors require gradients.
    AdamW(const std::vector<Member>& members, const AdamWOptions& options);

    /// Divides the gradients by `lossScale`, and scales them down to an overall norm of `limit` unless that
    /// is 0. Returns the norm in between. `widen` turns the norm of these gradients into that of all ranks'
    /// pieces.
    Tensor clipGradNorm(double limit, double lossScale = 1,
                        const std::function<Tensor(const Tensor&)>& widen = {});

    /// Updates the parameters that have a gradient, and frees the gradients.
    void step(double learningRate, double weightDecay);
    void zeroGrad();
    /// What the groups multiply the learning rate by.
    std::set<double> lrRatios() const;

    /// For each parameter "NAME.step" and either "NAME.exp_avg" and "NAME.exp_avg_sq", or, in 8 bits,
    /// "NAME.state1", "NAME.state2", "NAME.absmax1" and "NAME.absmax2". These are the live tensors.
    NamedTensors state() const;
    /// The shapes that they have for whole parameters.
    std::map<std::string, Shape> stateShapes() const;

private:
    struct Slot : Member {
        NamedTensors state;
        bool isQuantised;
    };
    std::vector<Tensor> gradients() const;

    std::map<ParamGroupOptions, std::vector<Slot>> groups_;
    AdamWOptions options_;
};

}  // namespace reelsmith
