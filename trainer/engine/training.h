#pragma once

#include "trainer/base/errors.h"
#include "trainer/engine/job.h"
#include "trainer/run/status.h"

namespace reelsmith {

struct Progress {
    RunState state;
    int64_t step;
    int64_t totalSteps;
    std::optional<double> loss;
    std::optional<double> secondsLeft;
};

/// The loop's ties to the program around it.
struct TrainingHooks {
    std::function<void(const Progress&)> onProgress = [](const Progress&) {};
    /// Asked between steps; true is the same as a stop request.
    std::function<bool()> interrupted = [] { return false; };
};

/// Trains `job` in `folder`, or continues the run there from its newest checkpoint. Throws BadInput, with
/// the folder as it was, if the job cannot run there. Later failures are logged and give Exit::Failed.
Exit train(const Job& job, const RunFolder& folder, Log& log, const TrainingHooks& hooks = {});

}  // namespace reelsmith
