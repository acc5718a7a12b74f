#pragma once

#include "trainer/estimate/memory/memory_tracker.h"
#include "trainer/estimate/scenario.h"

namespace reelsmith {

/// Replays the dry run's traces on a model of the allocator, in the order of the trainer's tasks, among the
/// weights and states that persist.
RankPeak simulateMemory(const Scenario& run, bool isMainRank);

}  // namespace reelsmith
