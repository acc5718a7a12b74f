#pragma once

#include <vector>

#include "trainer/base/seed.h"

namespace reelsmith {

struct BlockParameters;
class ParameterSet;

/// What steers the forward passes on this thread while it lives, as torch.no_grad() does for gradients. A
/// checkpointed block keeps a copy of the state, since its backward pass may run on another thread.
class ForwardContext {
public:
    struct State {
        bool gradientCheckpointing =
            false;  ///< diffusers' gradient_checkpointing; train.activation_checkpointing
        /// The networks whose LoRA dropout is on, as after nn.Module.train().
        std::vector<const ParameterSet*> training;
        std::vector<Seed> dropoutSeeds;  ///< for that dropout: one for each sample

        // Set by checkpointBlock() and rematerialize().
        BlockParameters* block = nullptr;  ///< collects what the running block reads; null outside blocks
        bool isRecomputing = false;        ///< the backward pass is repeating part of the forward pass
    };

    explicit ForwardContext(State state);
    ForwardContext(const ForwardContext&) = delete;
    ForwardContext& operator=(const ForwardContext&) = delete;
    ~ForwardContext();

    /// That of the innermost context on this thread, or the defaults.
    static const State& current();

private:
    State state_;
    const State* outer_;
};

}  // namespace reelsmith
