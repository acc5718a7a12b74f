#include "trainer/engine/run_context.h"

#include "trainer/engine/failures.h"

namespace reelsmith {

void RunContext::write(const std::function<void(RunWriter&)>& work) const {
    if (writer == nullptr) return;
    const auto noTimeout = dist().suspendTimeout();
    work(*writer);
}

void RunContext::setState(RunState state) const {
    write([&](RunWriter& w) { w.reporter.setState(state); });
}

void RunContext::recordDuration(RunState activity, const Stopwatch& watch) const {
    write([&](RunWriter& w) { w.reporter.recordDuration(activity, watch.seconds()); });
}

bool RunContext::exists(const fs::path& path) const {
    return dist().worldGroup().broadcast(dist().isMainRank() && fs::exists(path) ? 1 : 0) == 1;
}

void RunContext::runRecoverably(Activity activity, const std::function<void()>& work) const {
    try {
        strategy.runIndependently([&] {
            try {
                work();
            } catch (const Interrupted&) {
                throw;
            } catch (const std::exception& error) {
                throw CollectiveFailure(describeFailure(error, job.plannedConfig(), activity));
            }
        });
    } catch (const CollectiveFailure& failure) {
        throw StepAborted(failure.what());
    }
}

void RunContext::throwIfInterrupted() const {
    dist().reportProgress();
    if (interrupted()) throw Interrupted();
}

}  // namespace reelsmith
