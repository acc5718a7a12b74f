#pragma once

#include "trainer/jobs/queue/queue.h"
#include "trainer/run/control/status.h"

namespace reelsmith {

/// Sets `hadRun` once its folder holds a run.
void updateHadRun(QueueEntry& entry);
/// Whether that run has been moved or deleted since, or is on a disk that cannot be reached.
bool isRunMissing(const QueueEntry& entry);
void failAsMissing(QueueEntry& entry);

/// Makes it Running, and notes where its run stands.
void markStarted(QueueEntry& entry);

/// The run's status, if the entry's latest start has come far enough to write one.
std::optional<RunStatus> latestStatus(const QueueEntry& entry);

bool isStopPending(const RunFolder& folder);

struct EngineEnd {
    /// If not, a shutdown or a crash ended both, and neither the run nor the user is the cause.
    bool runnerSurvived = false;
    std::optional<std::string> exitMessage;  ///< known for a runner's own children
};

/// Sets the state of a running entry whose engine has exited. One that was interrupted is requeued.
void resolveEndedEntry(QueueEntry& entry, const EngineEnd& end);

}  // namespace reelsmith
