#include "trainer/engine/reporting/reporter.h"

#include <fcntl.h>

#include "trainer/base/text/strings.h"

namespace reelsmith {
namespace {

constexpr double secondsBetweenLines = 10;

}  // namespace

Reporter::Reporter(const Job& job, const RunFolder& folder, int64_t step, Log& log, Listener listener)
    : Reporter(job, folder, step, log, std::move(listener), readStatus(folder).value_or(RunStatus{})) {}

Reporter::Reporter(const Job& job, const RunFolder& folder, int64_t step, Log& log, Listener listener,
                   const RunStatus& previous)
    : schedule_(TaskSchedule::of(job)),
      writesTensorBoard_(job.config.flag("output.tensorboard")),
      diskWaitSeconds_(60 * job.config.real("checkpoint.disk_wait_minutes")),
      folder_(&folder),
      log_(&log),
      listener_(std::move(listener)),
      metrics_(folder, step),
      status_(folder, {.step = step,
                       .totalSteps = job.plan.totalSteps(),
                       .savedStep = step,
                       .heartbeat = previous.heartbeat,
                       .generation = previous.generation + 1,
                       .device = job.compute.description,
                       .host = hostName()}),
      generation_(previous.generation + 1),
      step_(step) {}

std::optional<double> Reporter::secondsLeft() const {
    if (!loss_) return std::nullopt;
    double seconds = 0;
    for (const auto& [activity, duration] : durations_) {
        const Interval interval = activity == RunState::Sampling     ? schedule_.preview
                                  : activity == RunState::Saving     ? schedule_.checkpoint
                                  : activity == RunState::Validating ? schedule_.validation
                                                                     : Interval{1};
        seconds += duration.remaining(step_, schedule_.totalSteps, interval);
    }
    return seconds;
}

void Reporter::setState(RunState state, std::string error) {
    state_ = state;
    status_.setProgress(step_, secondsLeft());
    status_.setState(state, std::move(error));
    listener_({state, step_, schedule_.totalSteps, loss_, secondsLeft()});
}

void Reporter::logMetrics(const MetricsRow& row) {
    retryOnDiskFull([&] { metrics_.append(row); });
    if (writesTensorBoard_) {
        retryOnDiskFull([&] {
            if (!events_) events_.emplace(*folder_, generation_, step_);
            events_->append(row);
        });
    }
    step_ = row.step;
    recordDuration(RunState::Training, row["step_seconds"]);

    const int64_t total = schedule_.totalSteps;
    const bool first = !std::exchange(loss_, row["loss"]);
    if (!first && step_ < total && sinceLine_.seconds() < secondsBetweenLines) return;
    sinceLine_ = {};
    log_->write(
        Log::Level::Progress,
        fmt::format("Step {} of {}: loss {:.4f}, lr {:.2e}, gradient norm {:.3f}, {} left", step_, total,
                    row["loss"], row["lr"], row["grad_norm"], formatDuration(secondsLeft().value_or(0))));
}

void Reporter::sync() const {
    metrics_.sync();
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(folder_->tensorBoard(), absent))
        File(entry, O_RDONLY).sync();
}

void Reporter::retryOnDiskFull(const std::function<void()>& write) {
    const RunState before = state_;
    std::optional<Stopwatch> waiting;
    for (;;) {
        try {
            write();
            break;
        } catch (const std::exception& error) {
            if (!isDiskFull(error)) throw;
            if (waiting && waiting->seconds() >= diskWaitSeconds_) {
                throw std::runtime_error(
                    fmt::format("the disk of {} stayed full for {}. Earlier checkpoints are whole: free some "
                                "space and continue the run",
                                folder_->currentPath().string(), formatDuration(diskWaitSeconds_)));
            }
            if (!waiting) {
                waiting.emplace();
                const std::string notice =
                    fmt::format("the disk is full ({}); waiting up to {} for space",
                                folder_->withUserPaths(error.what()), formatDuration(diskWaitSeconds_));
                log_->warn(notice);
                setState(RunState::Waiting, notice);
            }
        }
        // Backs off, as an attempt can be costly.
        const double pause =
            std::min({0.1 + waiting->seconds() / 4, 15.0, diskWaitSeconds_ - waiting->seconds()});
        std::this_thread::sleep_for(std::chrono::duration<double>(pause));
    }
    if (!waiting) return;
    log_->info("There is space again");
    setState(before);
}

}  // namespace reelsmith
