#pragma once

#include <vector>

#include "trainer/base/seed.h"

namespace reelsmith {

struct BlockParameters;
class KeptResults;
class ParameterSet;
class WeightCopies;

/// What steers the forward passes on this thread while it lives, as torch.no_grad() does for gradients. A
/// checkpointed block keeps a copy of the state, since its backward pass may run on another thread.
class ForwardContext {
public:
    struct State {
        bool gradientCheckpointing = false;  ///< as in diffusers
        bool isSelective = false;            ///< a checkpointed block has KeptResults
        int64_t checkpointedBlocks = 0;      ///< only so many are, from the first on; 0 is all
        int64_t* blocksRun = nullptr;        ///< counts those that could be checkpointed, if it is not null
        bool fp8Products = false;            ///< for the frozen linear layers within blocks
        WeightCopies* weightCopies = nullptr;
        /// The networks whose LoRA dropout is on, as after nn.Module.train().
        std::vector<const ParameterSet*> training;
        std::vector<Seed> dropoutSeeds;  ///< for that dropout: one for each sample

        // Set by checkpointBlock() and rematerialize().
        BlockParameters* block = nullptr;    ///< collects what the running block reads; null outside blocks
        bool isRecomputing = false;          ///< the backward pass is repeating part of the forward pass
        bool endsRecomputation = false;      ///< in the recomputed block itself, and not in one within it
        KeptResults* keptResults = nullptr;  ///< of a checkpointed block
        /// False while only the graph is wanted: a product or a residual may then leave its result unset.
        bool needsValues = true;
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
