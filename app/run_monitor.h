#pragma once

#include <QObject>
#include <QTimer>

#include "trainer/jobs/launch.h"
#include "trainer/run/line_tail.h"
#include "trainer/run/liveness.h"
#include "trainer/run/metrics.h"
#include "trainer/run/requests.h"

namespace reelsmith {

/// Follows one run through its folder, wherever its engine is. It polls, as shared disks send no notice.
class RunMonitor : public QObject {
    Q_OBJECT
public:
    explicit RunMonitor(QObject* parent = nullptr);

    void watch(const RunFolder& folder);
    /// Starts an engine in `folder` and watches it.
    void launch(const Config& config, const RunFolder& folder, const EngineSetup& setup = {});
    /// The run itself goes on.
    void detach();
    void send(Request request);

    /// Null when no run is watched.
    const RunFolder* folder() const { return run_ ? &run_->folder : nullptr; }
    /// As status.json has it, but Starting before a launched engine has written one, and Failed for an
    /// engine that has gone without a word.
    const RunStatus& status() const { return status_; }
    bool isActive() const { return run_ && status_.isActive(); }
    /// Whether an engine is listening, and has not yet been sent this.
    bool accepts(Request request) const;
    /// Ascending.
    const std::vector<int64_t>& previewSteps() const { return previewSteps_; }
    const std::vector<int64_t>& checkpointSteps() const { return checkpointSteps_; }

Q_SIGNALS:
    /// folder() is another, or none.
    void runChanged();
    void checkpointsChanged();
    void statusChanged();
    /// What has been reported so far no longer holds: another run, or this one sent back to a checkpoint.
    void rewound();
    void metricsArrived(const std::vector<reelsmith::MetricsRow>& rows);
    void logArrived(const QStringList& lines);
    /// Also when a step's previews have been made again.
    void previewsChanged(const std::vector<int64_t>& steps);

private:
    struct Watched {
        explicit Watched(const RunFolder& where)
            : folder(where), liveness(where), metrics(where.metrics()), log(where.log()) {}

        RunFolder folder;
        Liveness liveness;
        LineTail metrics;
        LineTail log;
        int64_t generation = 0;
        std::optional<BackgroundEngine> engine;
        std::optional<RunStatus> launched;  ///< stands in until the engine has written its own
        std::vector<RequestFile> sent;
        std::pair<std::vector<int64_t>, fs::file_time_type> previews;
    };

    RunStatus currentStatus(Watched& run) const;
    void poll();
    void readFiles(Watched& run);

    std::unique_ptr<Watched> run_;
    RunStatus status_;
    std::vector<int64_t> previewSteps_;
    std::vector<int64_t> checkpointSteps_;
    QTimer timer_;
};

}  // namespace reelsmith
