#include "app/run_monitor.h"

#include "widgets/qt_text.h"

namespace reelsmith {
namespace {

RunStatus failed(RunStatus status, std::string reason) {
    status.state = RunState::Failed;
    status.error = std::move(reason);
    return status;
}

}  // namespace

RunMonitor::RunMonitor(QObject* parent) : QObject(parent) {
    timer_.setInterval(StatusPublisher::interval);
    connect(&timer_, &QTimer::timeout, this, &RunMonitor::poll);
}

void RunMonitor::watch(const RunFolder& folder) {
    detach();
    run_ = std::make_unique<Watched>(folder);
    timer_.start();
    Q_EMIT runChanged();
    poll();
}

void RunMonitor::launch(const Config& config, const RunFolder& folder, const EngineSetup& setup) {
    const RunStatus before = readStatus(folder).value_or(RunStatus{});
    BackgroundEngine engine(config, folder, enginePath(), setup);
    if (!run_ || run_->folder.root() != folder.root()) watch(folder);
    run_->engine = std::move(engine);
    run_->launched = {.step = before.step,
                      .totalSteps = config.span("train.steps").plainSteps(),
                      .generation = before.generation};
    poll();
}

void RunMonitor::detach() {
    timer_.stop();
    run_.reset();
    status_ = {};
    previewSteps_.clear();
    checkpointSteps_.clear();
    Q_EMIT runChanged();
    Q_EMIT checkpointsChanged();
    Q_EMIT rewound();
    Q_EMIT previewsChanged({});
    Q_EMIT statusChanged();
}

void RunMonitor::send(Request request) {
    run_->sent.push_back(sendRequest(run_->folder, request));
    Q_EMIT statusChanged();
}

bool RunMonitor::accepts(Request request) const {
    const auto blocks = [&](const RequestFile& sent) {
        return sent.request == request || sent.request == Request::Stop;
    };
    return isActive() && !run_->launched && std::ranges::none_of(run_->sent, blocks);
}

RunStatus RunMonitor::currentStatus(Watched& run) const {
    // Asked before the status is read, so that an engine's last words are not taken for its death.
    const std::optional<std::string> ending = run.engine ? run.engine->ending() : std::nullopt;
    const std::optional<RunStatus> written = readStatus(run.folder);
    if (run.launched && (!written || written->generation == run.launched->generation)) {
        return ending ? failed(*run.launched, *ending) : *run.launched;
    }
    run.launched.reset();
    if (!written) return failed(status_, "There is no readable status.json in " + run.folder.root().string());
    if (!written->isActive() || run.liveness.observe(*written)) return *written;
    if (const auto latest = readStatus(run.folder); latest && !latest->isActive()) return *latest;
    return failed(*written, ending.value_or("The engine is no longer running.") +
                                " Continue goes on from the last checkpoint.");
}

void RunMonitor::poll() {
    try {
        status_ = currentStatus(*run_);
    } catch (const BadInput& error) {
        status_ = failed(status_, error.what());
    }
    // A stop stays on the list until the engine has gone, so that nothing more is sent to it.
    std::erase_if(run_->sent, [&](const RequestFile& sent) {
        return !status_.isActive() || (!sent.isPending() && sent.request != Request::Stop);
    });
    readFiles(*run_);
    Q_EMIT statusChanged();
}

void RunMonitor::readFiles(Watched& run) {
    if (std::exchange(run.generation, status_.generation) != status_.generation) {
        run.metrics.restart();
        run.log.restart();
        Q_EMIT rewound();
    }
    std::vector<MetricsRow> rows;
    for (const auto& line : run.metrics.read()) {
        if (auto row = MetricsRow::parse(line)) rows.push_back(*std::move(row));
    }
    if (!rows.empty()) Q_EMIT metricsArrived(rows);

    QStringList lines;
    for (const auto& line : run.log.read()) lines << toQt(line);
    if (!lines.isEmpty()) Q_EMIT logArrived(lines);

    std::error_code absent;  // the time shows that a step's previews have been made again
    const std::pair previews(run.folder.sampleSteps(), fs::last_write_time(run.folder.samples(), absent));
    previewSteps_ = previews.first;
    if (const auto saved = run.folder.checkpointSteps(); std::exchange(checkpointSteps_, saved) != saved)
        Q_EMIT checkpointsChanged();
    if (std::exchange(run.previews, previews) != previews) Q_EMIT previewsChanged(previews.first);
}

}  // namespace reelsmith
