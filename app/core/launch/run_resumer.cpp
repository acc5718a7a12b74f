#include "app/core/launch/run_resumer.h"

#include <QPushButton>

#include "app/core/dialogs.h"
#include "app/core/launch/download_prompt.h"
#include "app/core/launch/queue_monitor.h"
#include "trainer/jobs/queue/enqueue.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/run/settings/saved_config.h"
#include "widgets/common/problem_text.h"

namespace reelsmith {

RunResumer::RunResumer(ConfigDraft* draft, RunMonitor* monitor, Navigator* navigator, QueueMonitor* queue,
                       QWidget* window, QObject* parent)
    : QObject(parent),
      draft_(draft),
      monitor_(monitor),
      navigator_(navigator),
      window_(window),
      queue_(queue),
      check_(this) {
    connect(draft, &ConfigDraft::changed, this, [this] {
        if (check_.isRunning()) cancel();  // the check is for the previous config
    });
    connect(monitor, &RunMonitor::runChanged, this, [this] {
        launched_ = {};
        cancel();
    });
    connect(monitor, &RunMonitor::statusChanged, this, &RunResumer::onStatusChanged);
    connect(queue, &QueueMonitor::changeFailed, this, [this] {
        if (!isStopping_) cancel();
    });
    connect(&check_, &ConfigCheck::finished, this, &RunResumer::onCheckFinished);
    connect(&check_, &ConfigCheck::failed, this, &RunResumer::askToResumeUnchanged);
}

void RunResumer::cancel() {
    check_.cancel();
    config_.reset();
    isStopping_ = false;
    Q_EMIT changed();
}

void RunResumer::recordLaunch(const Config& config) {
    launched_ = {config.toYaml(), monitor_->status().generation + 1};
}

bool RunResumer::isUnchanged(const Config& config) const {
    // The engine fills in some settings, so the saved config can differ from the one it was given.
    if (launched_ == std::pair(config.toYaml(), monitor_->status().generation)) return true;
    const Config recorded = loadSavedConfig(recipeCatalog(), monitor_->folder()->root());
    const bool inheritsSeed = config.value("seed") == Value("random");
    return recorded.toYaml() ==
           (inheritsSeed ? config.with("seed", recorded.value("seed")) : config).toYaml();
}

void RunResumer::resume() {
    runOrShowError(window_, tr("The run was not continued"), [&] {
        // Not validConfig() yet: a run on another machine has paths that are not on this one.
        const std::optional<Config>& draftConfig = draft_->parsed().config;
        if (draftConfig && isUnchanged(*draftConfig)) return sendContinue();
        const RunStatus& status = monitor_->status();
        if (status.host != hostName() || status.hasLauncher) {
            return askToResumeUnchanged(tr(
                "The run is on another machine, or under torchrun or Slurm. To apply your changes, stop it, "
                "and continue it there with an exported script."));
        }
        config_ = draft_->validConfig();
        if (!config_) return askToResumeUnchanged(tr("The settings need attention."));
        // Checked first, so that settings which the run cannot take leave it paused.
        check_.validate(*config_, *monitor_->folder(), ConfigCheck::Models::NoDownload);
        Q_EMIT changed();
    });
}

void RunResumer::onCheckFinished(const CheckReport& report) {
    if (!config_) return;
    const RunFolder run = *monitor_->folder();
    if (report.download) {
        return askToDownload(window_, *report.download, [this, run](bool agreed) {
            if (!agreed || !config_) return cancel();
            check_.validate(*config_, run);
        });
    }
    if (!report.problems.empty()) {
        draft_->reportProblems(report.problems);
        navigator_->showProblems();
        return askToResumeUnchanged(keyAndMessage(report.problems.front()));
    }
    const auto isQueued = std::make_shared<bool>();
    queue_->modify([isQueued, config = *config_, run] { *isQueued = restartInQueue(config, run); },
                   [this, isQueued] { stopEngine(*isQueued); });
}

// The queue restarts its own runs, so that they keep their position.
void RunResumer::stopEngine(bool isQueued) {
    if (!config_) return;
    navigator_->show(Page::Watch);
    navigator_->showMessage(tr("Saving, to go on with the new settings"));
    if (isQueued) return cancel();
    isStopping_ =
        runOrShowError(window_, tr("The run was not continued"), [&] { monitor_->send(Request::Stop); });
    if (!isStopping_) cancel();
}

void RunResumer::onStatusChanged() {
    if (!isStopping_ || monitor_->isActive()) return;
    cancel();
    if (monitor_->status().state == RunState::Stopped) Q_EMIT stopped();
}

void RunResumer::sendContinue() {
    runOrShowError(window_, tr("The request was not sent"), [&] {
        if (monitor_->accepts(Request::Continue)) monitor_->send(Request::Continue);
    });
}

void RunResumer::askToResumeUnchanged(const QString& reason) {
    cancel();
    const QPushButton* button = askToConfirm(window_, tr("The changes cannot be applied"), reason,
                                             "continueUnchanged", tr("Continue without the changes"));
    connect(button, &QPushButton::clicked, this, &RunResumer::sendContinue);
}

}  // namespace reelsmith
