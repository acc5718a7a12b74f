#pragma once

#include "trainer/engine/device/launch_options.h"
#include "trainer/engine/setup/parallelize.h"
#include "trainer/engine/step/train_state.h"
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

    DataOptions data = DataOptions::from(config, job.compute.world, job.dataOptions.workerBytes);
    CacheOptions cache = CacheOptions::from(config);
    OptimizerOptions optimizer = OptimizerOptions::from(config);
    EmaOptions ema = EmaOptions::from(config);
    StorageRule storage = storageRule(config, job.compute);
    bool accumulates = data.accumulationSteps > 1;
    bool ranksAreProcesses = LaunchOptions::from(config).ranks == LaunchOptions::Ranks::Processes;

    /// The ranks that share one copy of what trains.
    int64_t shardCount() const { return storage.trainedShardCount; }
    /// Whether the steps get pixels from the loader, and not cached latents.
    bool readsPixels() const { return cache.mode != CacheOptions::Mode::Ahead || overflowsCache; }
    /// Of the largest sample, as the loader prefetches it.
    int64_t prefetchedSampleBytes() const {
        return readsPixels() ? dryRun.sampleBytes : dryRun.encodedSampleBytes;
    }
};

}  // namespace reelsmith
