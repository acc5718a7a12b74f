#include "trainer/run/checkpoint/checkpoint_choice.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace reelsmith {

Manifest chooseCheckpoint(const RunFolder& run, const std::string& wanted, CheckpointScope scope, Log& log) {
    const auto steps = run.checkpointSteps();
    if (steps.empty()) throw BadInput("the run in {} has no checkpoint yet", run.root().string());
    if (wanted.empty()) {
        const LatestCheckpoint found = latestValidCheckpoint(run, scope);
        for (const auto& [step, error] : found.damaged)
            log.warn(fmt::format("the checkpoint of step {} is damaged: {}", step, error));
        return found.manifest.value();
    }
    if (wanted == "best") {
        for (const int64_t step : bestCheckpoints(run)) {
            try {
                return verifyCheckpoint(run, step, scope);
            } catch (const DamagedCheckpoint& error) {
                log.warn(fmt::format("the checkpoint of step {} is damaged: {}", step, error.what()));
            }
        }
        throw BadInput("no sound checkpoint in {} has a validation loss, so there is no best",
                       run.root().string());
    }
    const auto step = std::ranges::find(steps, wanted, [](int64_t each) { return std::to_string(each); });
    if (step == steps.end())
        throw BadInput("there is no checkpoint at step {}; the run has {}", wanted, fmt::join(steps, ", "));
    return verifyCheckpoint(run, *step, scope);
}

}  // namespace reelsmith
