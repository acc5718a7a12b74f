#pragma once

// From the settings to how the networks are held.

#include "trainer/distributed/parallel/strategy.h"
#include "trainer/engine/device/compute.h"
#include "trainer/engine/recipe.h"

namespace reelsmith {

/// Throws ConfigError.
FrozenStorage frozenStorage(const Config& config);

ParallelStrategy::Options strategyOptions(const Config& config, const Compute& compute);

/// The rule that a ParallelStrategy with these settings will follow, worked out without its ranks.
StorageRule storageRule(const Config& config, const Compute& compute);

/// Whether a run calls releaseFreedMemory(), as it lends weights on the CPU.
bool releasesFreedMemory(const StorageRule& rule, const Compute& compute);

/// Hands the recipe's networks to `strategy`, before they are loaded.
void parallelizeNetworks(Recipe& recipe, const Config& config, ParallelStrategy& strategy);

}  // namespace reelsmith
