#pragma once

#include <future>

#include "trainer/engine/reporter.h"
#include "trainer/engine/snapshot.h"

namespace reelsmith {

/// Writes checkpoints in the background, one at a time, and prunes after each that is safely on the disk.
class CheckpointSaver {
public:
    CheckpointSaver(const RunFolder& folder, Retention retention, Reporter& reporter, Log& log)
        : folder_(&folder), retention_(std::move(retention)), reporter_(&reporter), log_(&log) {}

    /// Call finish() before taking the snapshot, so that there are never two in memory.
    void start(Snapshot snapshot);

    /// Returns once the last one started is saved, having waited for disk space if need be. Throws if it
    /// failed.
    void finish();
    /// finish(), if the thread has ended.
    void poll();

    /// For a run that was killed between its last save and the pruning.
    void prune();

private:
    void write() const;

    const RunFolder* folder_;
    Retention retention_;
    Reporter* reporter_;
    Log* log_;
    std::optional<Snapshot> snapshot_;
    std::future<void> writing_;  // last, so that its thread ends before the rest goes
};

}  // namespace reelsmith
