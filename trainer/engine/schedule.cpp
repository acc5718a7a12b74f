#include "trainer/engine/schedule.h"

namespace reelsmith {

TaskSchedule TaskSchedule::of(const Job& job) {
    const auto interval = [&](std::string_view key) { return job.plan.interval(job.config.span(key)); };
    return {.totalSteps = job.plan.totalSteps(),
            .validation = interval("validation.every"),
            .checkpoint = interval("checkpoint.every"),
            .preview = interval("preview.every"),
            .extraCheckpoints = job.retention.pinned};
}

bool TaskSchedule::isDue(PeriodicTask task, int64_t step) const {
    if (task == PeriodicTask::Log) return true;
    const bool isLast = step == totalSteps;
    if (task == PeriodicTask::Preview)
        return preview.period > 0 && (step == 0 || isLast || preview.isDue(step));
    const bool saves = isLast || checkpoint.isDue(step) || extraCheckpoints.contains(step);
    return saves || (task == PeriodicTask::Validate && validation.isDue(step));
}

}  // namespace reelsmith
