#pragma once

#include "trainer/optim/optimizer.h"

namespace reelsmith {

/// Adafactor (Shazeer and Stern), as transformers has it with relative_step and scale_parameter off: it has
/// no first moment, and keeps the second as means over each of a tensor's last two dimensions. The parameters
/// must not be sharded.
///
/// A parameter's state is "step" and either "exp_avg_sq_row" and "exp_avg_sq_col" or, for a vector,
/// "exp_avg_sq".
class Adafactor final : public Optimizer {
public:
    explicit Adafactor(const std::vector<Member>& members);

    /// Of the second moment's tensors, by their keys.
    static std::map<std::string, Shape> momentShapes(const Shape& shape);

private:
    void update(double learningRate, double weightDecay, const Tensor& gradScale,
                const WeightCopies& copies) override;

    /// For parameters of one shape, at their `step`th update: advances the moments, and gives what to
    /// subtract at a rate of 1. Both that and `gradients` are stacked.
    static Tensor directionOf(const SlotList& chunk, const Tensor& gradients, int64_t step);
};

}  // namespace reelsmith
