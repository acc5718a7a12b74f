#pragma once

#include "trainer/optim/optimizer.h"

namespace reelsmith {

struct AdamWOptions {
    double beta1 = 0.9;
    double beta2 = 0.999;
    double epsilon = 1e-8;
    bool eightBit = false;

    static AdamWOptions from(const Config& config);

    /// Small tensors keep fp32 moments, which cost little and are the most sensitive.
    bool quantizes(int64_t elements) const { return eightBit && elements >= 4096; }
    /// The size of the state for one tensor.
    int64_t stateBytes(int64_t elements) const;
};

/// AdamW with fp32 or 8-bit moments, in fused kernels. A parameter's state is "step" and either "exp_avg" and
/// "exp_avg_sq" or, in 8 bits, "state1", "state2", "absmax1" and "absmax2".
class AdamW final : public Optimizer {
public:
    AdamW(const std::vector<Member>& members, const AdamWOptions& options);

private:
    void update(double learningRate, double weightDecay, const Tensor& gradScale,
                const WeightCopies& copies) override;
    Shape fullShape(const Slot& slot, const std::string& key) const override;

    AdamWOptions options_;
};

}  // namespace reelsmith
