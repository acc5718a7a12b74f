#pragma once

#include "trainer/jobs/queue/queue.h"
#include "trainer/run/control/status.h"

namespace reelsmith {

/// Sets `heldRun` once there is a run in its folder.
void noteRun(QueueEntry& entry);
/// Whether that run has been moved or deleted since, or is on a disk that cannot be reached.
bool hasLostItsRun(const QueueEntry& entry);
void failAsGone(QueueEntry& entry);

/// Makes it Running, and notes where its run stands.
void markStarted(QueueEntry& entry);

/// The run's status, if the entry's latest start has come far enough to write one.
std::optional<RunStatus> latestStatus(const QueueEntry& entry);

bool isStopPending(const RunFolder& folder);

struct EngineEnd {
    /// Whether the runner outlived the engine. If it did not, what ended both was no fault of the run's and
    /// no wish of the user's, but a shutdown or a crash.
    bool witnessed = false;
    std::optional<std::string> exitMessage;  ///< known for a runner's own children
};

/// Decides what becomes of a running entry whose engine has gone. One that was interrupted waits again.
void settleEntry(QueueEntry& entry, const EngineEnd& end);

}  // namespace reelsmith
