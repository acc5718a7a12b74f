#pragma once

#include "trainer/engine/recipe.h"

namespace reelsmith {

/// Preview prompts that are sampled together.
struct PromptBatch {
    int64_t first = 0;  ///< the index of its first prompt among all prompts
    TextList prompts;
    std::vector<Seed> seeds;
};

/// The `preview` settings of every recipe that samples from prompts.
struct PromptOptions {
    TextList prompts;  ///< the empty prompt, if the user gave none
    Seed seed;
    int64_t batchSize = 1;
    bool shardsFrozenWeights = false;  ///< if there are several ranks

    static PromptOptions from(const Config& config);

    /// This rank's share of the prompts.
    std::vector<PromptBatch> batches(const WorldInfo& world) const;
};

/// Runs `encode`, and then unloads those of `encoders` that it loaded, to leave the memory to sampling. A
/// sharded encoder stays, since other ranks may still need this rank's shards.
void encodeThenUnload(std::vector<ParameterSet*> encoders, const PromptOptions& options,
                      const WorldInfo& world, const std::function<void()>& encode);

/// [prompts,T,D]
Tensor encodePrompts(const TextList& prompts, const std::function<Tensor(const std::string&)>& encode);

}  // namespace reelsmith
