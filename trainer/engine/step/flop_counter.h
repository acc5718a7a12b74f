#pragma once

#include "trainer/engine/recipe.h"

namespace reelsmith {

/// Runs `passes`, and returns the model FLOPs of its matrix products, convolutions and attention, found by
/// observing the dispatcher as torch.utils.flop_counter does. A multiply-add is 2 FLOPs. An operator counts
/// once without gradients, twice if they only flow through it, and three times if its weight trains, as in
/// the usual 6·N·D. Recomputation does not count, so activation checkpointing does not change the result.
double countFlops(const std::function<void()>& passes);

/// Remembers countFlops() by update, batch shape and Update::costDraws, since observing slows every operator
/// down.
class FlopCounter {
public:
    /// Runs `passes`, the forward and backward pass of `update` on `batch`, and returns their FLOPs.
    double measure(const Update& update, const Batch& batch, const std::function<void()>& passes);

private:
    using Shapes = std::map<std::string, Shape>;
    std::map<std::tuple<std::string, Shapes, std::vector<int64_t>>, double> known_;
};

}  // namespace reelsmith
