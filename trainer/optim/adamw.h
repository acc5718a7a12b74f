#pragma once

#include <set>

#include "trainer/ops/weight_copies.h"
#include "trainer/optim/parameter_groups.h"

namespace reelsmith {

struct AdamWOptions {
    double beta1 = 0.9;
    double beta2 = 0.999;
    double epsilon = 1e-8;
    bool eightBit = false;

    static AdamWOptions from(const Config& config);

    /// Small tensors keep fp32 moments, which cost little and are the most sensitive.
    bool quantizes(int64_t elements) const { return eightBit && elements >= 4096; }
    /// Whether a step writes the WeightCopies. 8-bit moments are chosen when memory is short.
    bool writesCopies() const { return !eightBit; }
    /// The size of the state for one tensor.
    int64_t stateBytes(int64_t elements) const;
};

/// AdamW with fp32 or 8-bit moments, in fused kernels.
class AdamW {
public:
    struct Member {
        std::string name;
        Tensor parameter;
        ParamGroupOptions groupOptions;
        Shape shape = parameter.sizes().vec();  ///< of the full tensor, if `parameter` is a shard
    };

    /// Makes the tensors require gradients.
    AdamW(const std::vector<Member>& members, const AdamWOptions& options);

    /// Has the next step() unscale the gradients by `lossScale`, and clip them to a total norm of `maxNorm`
    /// unless that is 0. Returns the unscaled norm before clipping. `globalNorm` turns this rank's norm into
    /// that of all shards.
    Tensor clipGradNorm(double maxNorm, double lossScale = 1,
                        const std::function<Tensor(const Tensor&)>& globalNorm = {});

    /// Updates the parameters that have a gradient, and frees the gradients. With fp32 moments, it writes
    /// their `copies` too.
    void step(double learningRate, double weightDecay, const WeightCopies& copies = {});
    void zeroGrad();
    /// What the groups multiply the learning rate by.
    std::set<double> lrRatios() const;

    /// For each parameter "NAME.step" and either "NAME.exp_avg" and "NAME.exp_avg_sq", or, in 8 bits,
    /// "NAME.state1", "NAME.state2", "NAME.absmax1" and "NAME.absmax2". These are the live tensors.
    NamedTensors state() const;
    /// The shapes of state() for unsharded parameters.
    std::map<std::string, Shape> stateShapes() const;

private:
    struct Slot : Member {
        NamedTensors state;
        bool isQuantized;
    };
    std::vector<Tensor> gradients() const;

    std::map<ParamGroupOptions, std::vector<Slot>> groups_;
    AdamWOptions options_;
    Tensor gradScale_;  // from clipGradNorm(); undefined for 1
};

}  // namespace reelsmith
