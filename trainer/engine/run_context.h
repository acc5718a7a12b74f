#pragma once

#include "trainer/distributed/parallel/strategy.h"
#include "trainer/engine/device/memory.h"
#include "trainer/engine/run_writer.h"

namespace reelsmith {

/// What the trainer and its components know of the run on one rank.
struct RunContext {
    const Job& job;
    const Config& recordedConfig;  ///< the job's config as the run stores it, with a definite seed
    const Manifest& inputs;
    const RunFolder& folder;
    const std::optional<Manifest>& checkpoint;  ///< that the run continues from
    ParallelStrategy& strategy;
    RunWriter* writer;  ///< null except on rank 0
    const std::function<bool()>& interrupted;

    DistributedContext& dist() const { return strategy.dist(); }
    Log& log() const { return dist().log(); }

    /// Runs `work` on rank 0 only. It may wait for disk space.
    void write(const std::function<void(RunWriter&)>& work) const;
    void setState(RunState state) const;
    void recordDuration(RunState activity, const Stopwatch& watch) const;
    /// As rank 0 sees it. A collective.
    bool exists(const fs::path& path) const;

    /// For work that changes no weight, and may differ between ranks. If it fails on any, all throw
    /// StepAborted, so that the run is still saved.
    void runRecoverably(Activity activity, const std::function<void()>& work) const;
    /// Leaves a preview or a validation once the run has been asked to end.
    void throwIfInterrupted() const;
};

}  // namespace reelsmith
