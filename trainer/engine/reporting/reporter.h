#pragma once

#include "trainer/base/stopwatch.h"
#include "trainer/engine/reporting/mean_duration.h"
#include "trainer/engine/schedule.h"
#include "trainer/run/control/status.h"
#include "trainer/run/metrics/tensorboard.h"

namespace reelsmith {

struct Progress {
    RunState state;
    int64_t step;
    int64_t totalSteps;
    std::optional<double> loss;
    std::optional<double> secondsLeft;
};

/// All that a run tells the outside: status, metrics, TensorBoard events, progress lines and the time left.
/// Only rank 0 has one.
class Reporter {
public:
    using Listener = std::function<void(const Progress&)>;

    /// Rewinds the metrics to `step`, and then starts a new generation of the status.
    Reporter(const Job& job, const RunFolder& folder, int64_t step, Log& log, Listener listener);

    void setState(RunState state, std::string error = {});
    /// May be called from any thread.
    void reportFault(const std::string& fault) { status_.setState(RunState::Failed, fault); }
    void logMetrics(const MetricsRow& row);
    void setHasLauncher() { status_.setHasLauncher(); }
    void setSavedStep(int64_t step) { status_.setSavedStep(step); }
    /// How long one round of validating, saving or sampling took, for the time left.
    void recordDuration(RunState activity, double seconds) { durations_[activity].add(seconds); }

    /// Puts the rows so far on the disk, so that no checkpoint is ahead of them. May be called from any
    /// thread.
    void sync() const;

    /// Runs `write`, and again for as long as it fails on a full disk, up to `checkpoint.disk_wait_minutes`.
    void retryOnDiskFull(const std::function<void()>& write);

private:
    Reporter(const Job& job, const RunFolder& folder, int64_t step, Log& log, Listener listener,
             const RunStatus& previous);
    std::optional<double> secondsLeft() const;

    TaskSchedule schedule_;
    bool writesTensorBoard_;
    double diskWaitSeconds_;
    const RunFolder* folder_;
    Log* log_;
    Listener listener_;
    MetricsWriter metrics_;
    StatusPublisher status_;
    int64_t generation_;
    std::optional<EventWriter> events_;
    RunState state_ = RunState::Starting;
    int64_t step_;
    std::optional<double> loss_;
    std::map<RunState, MeanDuration> durations_;
    Stopwatch sinceLine_;
};

}  // namespace reelsmith
