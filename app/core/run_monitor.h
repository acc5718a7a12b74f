#pragma once

#include <QTimer>

#include "app/core/async/async_task.h"
#include "trainer/jobs/host/launch.h"
#include "trainer/run/control/requests.h"
#include "trainer/run/run_reader.h"

namespace reelsmith {

/// The state of one run, polled on a worker thread.
class RunMonitor : public QObject {
    Q_OBJECT
public:
    explicit RunMonitor(QObject* parent = nullptr);

    void watch(const RunFolder& folder);
    /// Starts an engine in `folder` and watches it.
    void launch(const Config& config, const RunFolder& folder, const EngineSetup& setup = {});
    /// The run keeps training.
    void detach();
    void send(Request request);
    /// Stops or resumes polling.
    void setSuspended(bool suspended);

    /// Null when no run is watched.
    const RunFolder* folder() const { return run_ ? &run_->folder : nullptr; }
    /// Whether the folder has been read at least once.
    bool isLoaded() const { return run_ && run_->isLoaded; }
    bool isMissing() const { return run_ && run_->isMissing; }
    /// From status.json, except Starting before a launched engine has written it, and Failed for an engine
    /// that has died without updating it.
    const RunStatus& status() const { return status_; }
    bool isActive() const { return isLoaded() && status_.isActive(); }
    bool isPaused() const { return isActive() && status_.state == RunState::Paused; }
    /// Whether an engine is running and has no such request pending.
    bool accepts(Request request) const;

    /// The same table for as long as this monitor lives.
    std::shared_ptr<const MetricTable> metrics() const { return metrics_; }
    /// Of the run's recipe, once its config has been read.
    PlotLayout plotLayout() const {
        return run_ && run_->schema != nullptr ? run_->schema->info.plots : PlotLayout();
    }
    /// The number of lines of metrics.jsonl that could not be parsed.
    int64_t damagedLines() const { return run_ ? run_->damagedLines : 0; }
    const QStringList& log() const { return log_; }
    /// Ascending.
    const std::vector<int64_t>& previewSteps() const { return previewSteps_; }
    const std::vector<int64_t>& checkpointSteps() const { return checkpointSteps_; }

Q_SIGNALS:
    /// folder() has changed, possibly to null.
    void runChanged();
    void statusChanged();
    void metricsChanged();
    /// The first `kept` lines are unchanged.
    void logChanged(qsizetype kept);
    /// Also emitted when a step's previews are rendered again.
    void previewsChanged(const std::vector<int64_t>& steps);
    void checkpointsChanged();

private:
    struct State {
        explicit State(const RunFolder& where) : folder(where), reader(std::make_shared<RunReader>(where)) {}

        RunFolder folder;
        std::shared_ptr<RunReader> reader;  ///< used by one background read at a time
        std::optional<BackgroundEngine> engine;
        std::optional<RunStatus> launched;  ///< used until the engine has written its own status
        std::vector<RequestFile> sent;
        const Schema* schema = nullptr;
        bool isLoaded = false;
        bool isMissing = false;
        int64_t damagedLines = 0;
    };

    /// What one poll finds.
    struct Reading {
        RunUpdate update;
        std::vector<RequestFile> answered;
        const Schema* schema = nullptr;
    };

    void poll();
    void schedulePoll();
    RunStatus statusFrom(const RunUpdate& update, const std::optional<std::string>& exitMessage);
    void applyUpdate(RunUpdate update);

    std::unique_ptr<State> run_;
    RunStatus status_;
    std::shared_ptr<MetricTable> metrics_ = std::make_shared<MetricTable>();
    QStringList log_;
    std::vector<int64_t> previewSteps_;
    std::vector<int64_t> checkpointSteps_;
    bool suspended_ = false;
    AsyncTask readTask_;
    QTimer timer_;
};

}  // namespace reelsmith
