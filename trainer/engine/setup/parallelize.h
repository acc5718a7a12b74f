#pragma once

// From the settings to a ParallelStrategy.

#include "trainer/distributed/parallel/strategy.h"
#include "trainer/engine/device/compute.h"
#include "trainer/engine/recipe.h"

namespace reelsmith {

/// Throws ConfigError.
FrozenStorage frozenStorage(const Config& config, Device device);

ParallelStrategy::Options strategyOptions(const Config& config, const Compute& compute);

/// The rule that a ParallelStrategy with these settings will follow, worked out without its ranks.
StorageRule storageRule(const Config& config, const Compute& compute);

/// Whether a run calls releaseFreedMemory(), because it unshards weights on the CPU.
bool releasesFreedMemory(const StorageRule& rule, const Compute& compute);

/// Also tunes the host's allocator for it. A collective.
ParallelStrategy makeStrategy(DistributedContext& dist, const Config& config, const Compute& compute);

NetworkUse useOf(const Network& network, const Recipe& recipe);

/// Wraps the recipe's networks in `strategy`, before they are loaded.
void parallelizeNetworks(Recipe& recipe, const Config& config, ParallelStrategy& strategy);

}  // namespace reelsmith
