#pragma once

#include "trainer/optim/optimizer.h"

namespace reelsmith {

struct ProdigyOptions {
    double beta1 = 0.9;
    double beta2 = 0.999;
    double epsilon = 1e-8;
    double d0 = 1e-6;
    double dCoef = 1;
    bool safeguardWarmup = false;
    bool biasCorrection = false;

    static ProdigyOptions from(const Config& config);
};

/// Prodigy (Mishchenko and Defazio): AdamW at the learning rate times d, a growing estimate of how far the
/// weights have to go. Each network has its own d, so that experts that take turns adapt apart.
///
/// A parameter's state is "exp_avg", "exp_avg_sq", "s" and "p0". A network's is "d", "d_numerator" and "k".
class Prodigy final : public Optimizer {
public:
    /// Adds up a tensor, in place, over the ranks that each have a shard of the parameters.
    using SumOverShards = std::function<void(const Tensor&)>;

    static constexpr int64_t tensorsPerParameter = 4;

    Prodigy(const std::vector<Member>& members, const ProdigyOptions& options,
            SumOverShards sumOverShards = {});

    /// "lr" is the largest among the networks that have gradients. Of several, each has "lr_NETWORK" too.
    NamedTensors adaptedRates(double learningRate) const override;
    NamedTensors state() const override;

private:
    /// Scalars on the device.
    struct Distance {
        Tensor d;
        Tensor numerator;
        Tensor updates;
    };

    void update(double learningRate, double weightDecay, const Tensor& gradScale,
                const WeightCopies& copies) override;

    /// The parameters that have a gradient, by network. A chunk is of one group.
    std::map<std::string, std::vector<SlotList>> chunksToUpdate() const;
    Tensor rateOf(const Distance& distance, double learningRate) const;
    /// Adds the gradients to the running sums. Returns [2]: their inner product with the way back to the
    /// start, and the L1 norm of "s".
    Tensor accumulate(const SlotList& chunk, const Tensor& d, const Tensor& rate) const;
    void descend(const SlotList& chunk, const Tensor& d, const Tensor& rate, double weightDecay) const;

    ProdigyOptions options_;
    SumOverShards sumOverShards_;
    std::map<std::string, Distance> distances_;  // by network
};

}  // namespace reelsmith
