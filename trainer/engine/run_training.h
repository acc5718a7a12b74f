#pragma once

#include "trainer/distributed/context.h"
#include "trainer/engine/reporting/reporter.h"

namespace reelsmith {

/// Callbacks from training to the program around it.
struct TrainingHooks {
    Reporter::Listener onProgress = [](const Progress&) {};
    /// Asked between steps and during previews; true, on any rank, saves and stops.
    std::function<bool()> interrupted = [] { return false; };
    /// Called as training ends, with the run's folder, which may have been renamed.
    std::function<void(const RunFolder&)> onEnd = [](const RunFolder&) {};
    bool hasLauncher = false;  ///< as in RunStatus
};

/// Trains `job` in `folder`, or continues the run there from its newest sound checkpoint. Throws BadInput,
/// with the folder as it was, if the job cannot run there. Later failures are logged and give
/// ExitCode::Failed. It follows the folder if that is renamed meanwhile. Each rank of `dist` calls this, with
/// a job for its own rank and device.
ExitCode train(const Job& job, RunFolder folder, DistributedContext& dist, const TrainingHooks& hooks = {});

inline ExitCode train(const Job& job, const RunFolder& folder, Log& log, const TrainingHooks& hooks = {}) {
    DistributedContext alone(log);
    return train(job, folder, alone, hooks);
}

}  // namespace reelsmith
