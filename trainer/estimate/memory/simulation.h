#pragma once

#include "trainer/estimate/dry_run/dry_run.h"

namespace reelsmith {

/// A job as it would be with `config`, which may differ from its own.
struct Scenario {
    const Job& job;
    const Config& config;
    const DryRun& dryRun;
    bool overflowsCache = false;  ///< so that the encoders are needed throughout
    int64_t capacity = 0;         ///< of a GPU, for tensors; 0 if unknown
    bool expandsSegments = true;

    /// The ranks that share one copy of what trains.
    int64_t shardCount() const { return rule().trainedShardCount; }
    StorageRule rule() const;
    /// Whether the steps get pixels from the loader, and not what the cache has made of them.
    bool readsPixels() const { return cacheMode(config) != "ahead" || overflowsCache; }
    /// By one rank's loader, in training.
    int64_t clipsReadAhead() const;
};

/// The bytes that one rank holds on its device at the fullest moment.
struct RankPeak {
    std::map<MemoryCategory, int64_t> bytes;
    std::string during;
};

/// Replays the rehearsal's scenes in the order of a run, among the tensors that last. Rank 0 `isMainRank`.
RankPeak simulateMemory(const Scenario& run, bool isMainRank);

}  // namespace reelsmith
