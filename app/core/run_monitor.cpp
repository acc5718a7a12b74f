#include "app/core/run_monitor.h"

#include "trainer/config/loader.h"
#include "trainer/recipes/catalog/catalog.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {
namespace {

/// Polling and redrawing faster would cost more than 2% of a core.
constexpr std::chrono::seconds pollInterval{1};
/// While a launch or a request is pending.
constexpr std::chrono::milliseconds fastPollInterval{150};

RunStatus failed(RunStatus status, std::string reason) {
    status.state = RunState::Failed;
    status.error = std::move(reason);
    return status;
}

std::string describeLostEngine(const RunStatus& status) {
    if (status.host == hostName())
        return "The engine ended without a word: it was killed, perhaps for want of memory, or it crashed.";
    return fmt::format(
        "The engine on {} has been silent for {} s: its job was ended, or that machine has lost this disk.",
        status.host, heartbeatTimeout.count());
}

/// Null until the engine has written the run's config.
const Schema* readSchema(const RunFolder& folder) try {
    const auto unresolved = [](const std::string& path, const fs::path&) { return path; };
    return parseConfig(recipeCatalog(), readText(folder.config(), maxConfigBytes), folder.config(), {},
                       unresolved)
        .schema;
} catch (const BadInput&) {
    return nullptr;
}

}  // namespace

RunMonitor::RunMonitor(QObject* parent) : QObject(parent) {
    timer_.setSingleShot(true);
    connect(&timer_, &QTimer::timeout, this, &RunMonitor::poll);
}

void RunMonitor::watch(const RunFolder& folder) {
    auto next = std::make_unique<State>(folder);  // `folder` may be this monitor's own
    detach();
    run_ = std::move(next);
    poll();
    Q_EMIT runChanged();
    Q_EMIT statusChanged();
}

void RunMonitor::launch(const Config& config, const RunFolder& folder, const EngineSetup& setup) {
    const RunStatus before = readStatus(folder).value_or(RunStatus{});
    BackgroundEngine engine(config, folder, enginePath(), setup);
    if (!run_ || run_->folder.root() != folder.root()) watch(folder);
    run_->engine = std::move(engine);
    status_ = {.step = before.step,
               .totalSteps = config.span("train.steps").plainSteps(),
               .generation = before.generation};
    run_->launched = status_;
    run_->isLoaded = true;
    schedulePoll();
    Q_EMIT statusChanged();
}

void RunMonitor::detach() {
    timer_.stop();
    readTask_.cancel();
    if (!std::exchange(run_, nullptr)) return;
    status_ = {};
    *metrics_ = {};
    log_.clear();
    previewSteps_.clear();
    checkpointSteps_.clear();
    Q_EMIT runChanged();
    applyUpdate({.rewound = true, .previewsChanged = true});
    Q_EMIT checkpointsChanged();
    Q_EMIT statusChanged();
}

void RunMonitor::send(Request request) {
    run_->sent.push_back(sendRequest(run_->folder, request));
    schedulePoll();
    Q_EMIT statusChanged();
}

void RunMonitor::setSuspended(bool suspended) {
    suspended_ = suspended;
    if (run_) poll();
}

bool RunMonitor::accepts(Request request) const {
    const auto blocks = [&](const RequestFile& sent) {
        return sent.request == request || sent.request == Request::Stop;
    };
    return isActive() && !run_->launched && std::ranges::none_of(run_->sent, blocks);
}

void RunMonitor::schedulePoll() {
    if (run_) timer_.start(run_->launched || !run_->sent.empty() ? fastPollInterval : pollInterval);
}

void RunMonitor::poll() {
    if (suspended_ || readTask_.isBusy()) return;
    // Before the status is read, so that a normal exit in between is not mistaken for a crash.
    const std::optional<std::string> exitMessage = run_->engine ? run_->engine->exitMessage() : std::nullopt;
    const auto read = [reader = run_->reader, answered = run_->sent, folder = run_->folder,
                       schema = run_->schema](const std::stop_token& stop) mutable {
        // A Stop stays in the list until the engine has exited, which blocks further requests.
        std::erase_if(answered, [](const RequestFile& sent) {
            return sent.request == Request::Stop || sent.isPending();
        });
        return Reading{reader->read(stop), answered, schema != nullptr ? schema : readSchema(folder)};
    };
    const auto onRead = [this, exitMessage](Reading reading) {
        RunUpdate& update = reading.update;
        run_->schema = reading.schema;
        // The engine may have been relaunched since `exitMessage` was taken.
        status_ = statusFrom(
            update, exitMessage && run_->engine && run_->engine->exitMessage() ? exitMessage : std::nullopt);
        run_->isLoaded = true;
        run_->isMissing = update.folderIsGone;
        run_->damagedLines = update.damagedLines;
        std::erase_if(run_->sent, [&](const RequestFile& sent) {
            return !status_.isActive() ||
                   std::ranges::count(reading.answered, sent.file, &RequestFile::file) > 0;
        });
        schedulePoll();
        applyUpdate(std::move(update));
        Q_EMIT statusChanged();
    };
    readTask_.run(read, onRead, [this](const QString& reason) {
        status_ = failed(status_, "The run cannot be read: " + reason.toStdString());
        run_->isLoaded = true;
        schedulePoll();
        Q_EMIT statusChanged();
    });
}

RunStatus RunMonitor::statusFrom(const RunUpdate& update, const std::optional<std::string>& exitMessage) {
    const std::string folder = run_->folder.root().string();
    if (update.folderIsGone)
        return failed(status_,
                      fmt::format("{} has been moved or deleted, or its disk cannot be reached.", folder));
    if (!update.statusError.empty()) return failed(status_, update.statusError);
    if (run_->launched && (!update.status || update.status->generation == run_->launched->generation))
        return exitMessage ? failed(*run_->launched, *exitMessage) : *run_->launched;
    const int64_t ownGeneration = run_->launched ? run_->launched->generation + 1 : status_.generation;
    run_->launched.reset();
    if (!update.status) return failed(status_, "There is no readable status.json in " + folder);
    const bool isOwn = update.status->generation == ownGeneration;
    if (!isOwn) run_->engine.reset();  // our engine's exit says nothing about one that was started elsewhere
    if (!update.engineIsDead) return *update.status;
    return failed(*update.status, isOwn && exitMessage ? *exitMessage : describeLostEngine(*update.status));
}

void RunMonitor::applyUpdate(RunUpdate update) {
    if (update.rewound) {
        *metrics_ = {};
        log_.clear();
    }
    const bool hasRows = !update.metrics.steps().empty();
    metrics_->append(std::move(update.metrics));
    const qsizetype kept = log_.size();
    for (const std::string& line : update.log) log_ << toQt(line);
    previewSteps_ = update.previews;
    const bool saved = std::exchange(checkpointSteps_, update.checkpoints) != update.checkpoints;

    if (update.rewound || hasRows) Q_EMIT metricsChanged();
    if (update.rewound || log_.size() > kept) Q_EMIT logChanged(kept);
    if (update.previewsChanged) Q_EMIT previewsChanged(update.previews);
    if (saved) Q_EMIT checkpointsChanged();
}

}  // namespace reelsmith
