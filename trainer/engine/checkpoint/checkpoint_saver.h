#pragma once

#include <future>

#include "trainer/engine/checkpoint/snapshot.h"
#include "trainer/engine/reporting/reporter.h"
#include "trainer/run/control/liveness.h"

namespace reelsmith {

/// Writes checkpoints in the background, one at a time, and prunes once the newest is confirmed.
class CheckpointSaver {
public:
    CheckpointSaver(const RunFolder& folder, const RunLock& lock, RetentionPolicy retention,
                    Reporter& reporter, Log& log)
        : folder_(&folder),
          lock_(&lock),
          retention_(std::move(retention)),
          reporter_(&reporter),
          log_(&log) {}

    /// Call finish() before taking the snapshot, so that there are never two in memory. A sharded one
    /// is written before this returns.
    void start(Snapshot snapshot);

    /// Returns once the last one started is saved, having waited for disk space if need be. Throws if it
    /// failed.
    void finish();
    /// finish(), if the thread has ended.
    void poll();

    /// Gives the write that is under way some time to end. May be called from any thread.
    void waitForWrite(Seconds timeout) const { static_cast<void>(std::unique_lock(busy_, timeout)); }

    /// Says that `step` had a finite loss. The update that breaks a model has one too, so only a later
    /// step confirms a checkpoint. Until then the older ones are not pruned.
    void confirmStep(int64_t step);
    /// At the end of a run, where no step can follow.
    void prune();

    /// After a run has diverged at `step`: sets that step's checkpoint aside, if there is one before it.
    void quarantine(int64_t step);

private:
    void write() const;
    void pruneIfConfirmed();

    const RunFolder* folder_;
    const RunLock* lock_;
    RetentionPolicy retention_;
    Reporter* reporter_;
    Log* log_;
    int64_t confirmedStep_ = 0;
    bool pruned_ = false;
    mutable std::timed_mutex busy_;
    std::optional<Snapshot> snapshot_;
    std::future<void> writing_;  // last, so that its thread ends before the rest goes
};

}  // namespace reelsmith
