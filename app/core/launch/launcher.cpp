#include "app/core/launch/launcher.h"

#include <QPushButton>

#include "app/core/dialogs.h"
#include "app/core/launch/download_prompt.h"
#include "app/core/launch/queue_monitor.h"
#include "trainer/jobs/queue/enqueue.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {
namespace {

/// A CPU may be shared.
DeviceClaim::Attempt claimFor(const DeviceHolder& holder, const std::stop_token& stop) {
    const bool isCpu = holder.devices == TextList{cpuIdentity};
    return DeviceClaim::takeOver(holder, isCpu ? DeviceClaim::IfBusy::Share : DeviceClaim::IfBusy::Yield,
                                 stop);
}

}  // namespace

Launcher::Launcher(ConfigDraft* draft, RunMonitor* monitor, Machine* machine, Navigator* navigator,
                   QWidget* window, QObject* parent)
    : QObject(parent),
      draft_(draft),
      monitor_(monitor),
      machine_(machine),
      navigator_(navigator),
      window_(window),
      queue_(new QueueMonitor(this)),
      resumer_(new RunResumer(draft, monitor, navigator, queue_, window, this)),
      check_(this) {
    // A pending check would be for the previous config.
    connect(draft, &ConfigDraft::changed, this, &Launcher::cancel);
    connect(resumer_, &RunResumer::changed, this, &Launcher::changed);
    connect(resumer_, &RunResumer::stopped, this, [this] { checkAndLaunch(false); });
    connect(&check_, &ConfigCheck::activityChanged, this, &Launcher::changed);
    connect(&check_, &ConfigCheck::finished, this, &Launcher::launch);
    connect(&check_, &ConfigCheck::failed, this, [this](const QString& reason) {
        cancel();
        showError(window_, tr("The run was not started"), reason);
    });
    connect(queue_, &QueueMonitor::changeFailed, this,
            [this](const QString& reason) { showError(window_, tr("The queue was not changed"), reason); });
}

void Launcher::cancel() {
    check_.cancel();
    claimTask_.cancel();
    gpuQueryContext_.reset();
    claim_.reset();
    pending_.reset();
    Q_EMIT changed();
}

std::optional<RunFolder> Launcher::runToContinue() const {
    if (!monitor_->isLoaded() || monitor_->isActive() || monitor_->isMissing()) return std::nullopt;
    const auto& config = draft_->parsed().config;
    const int64_t planned = config ? config->span("train.steps").plainSteps() : 0;  // 0 if in epochs
    const RunStatus& status = monitor_->status();
    // A run that failed after its last step still has its previews to make.
    const bool hasWork = status.state != RunState::Finished || planned > status.step;
    const bool isPastEnd = planned > 0 && planned < status.savedStep;
    return hasWork && !isPastEnd ? std::optional(*monitor_->folder()) : std::nullopt;
}

bool Launcher::canContinue() const {
    if (isChecking()) return false;
    if (!monitor_->isPaused()) return runToContinue().has_value();
    return !resumer_->isBusy() && monitor_->accepts(Request::Continue);
}

void Launcher::continueRun() {
    monitor_->isActive() ? resumer_->resume() : checkAndLaunch(false);
}

// The claim comes before the check, which may itself take memory on a GPU.
void Launcher::checkAndLaunch(bool newRun) {
    const auto config = draft_->validConfig();
    if (!config) return;
    runOrShowError(window_, tr("The run was not started"), [&] {
        const RunFolder folder = newRun ? newRunFolder(*config) : *monitor_->folder();
        navigator_->show(Page::Watch);
        pending_.emplace(*config, folder);
        if (!mayUseGpus(*config)) return claimDevices({});
        gpuQueryContext_ = std::make_unique<QObject>();
        machine_->whenGpusKnown(gpuQueryContext_.get(), [this](const TextList& gpus) { claimDevices(gpus); });
    });
    Q_EMIT changed();
}

void Launcher::claimDevices(const TextList& gpus) {
    if (!pending_) return;
    const auto run = *pending_;
    claimTask_.run(
        [run, gpus](const std::stop_token& stop) {
            return claimFor({devicesToClaim(run.first, gpus), run.second.root()}, stop);
        },
        [this, run](const DeviceClaim::Attempt& claimed) {
            claim_ = claimed.claim;
            if (claim_ || !claimed.occupant)
                return check_.validate(run.first, run.second, ConfigCheck::Models::NoDownload);
            cancel();
            askToQueue(run.first, run.second, *claimed.occupant);
        },
        [this, run](const QString& reason) {
            navigator_->showMessage(tr("It is not known whether the devices are free: %1").arg(reason));
            check_.validate(run.first, run.second, ConfigCheck::Models::NoDownload);
        });
}

void Launcher::launch(const CheckReport& report) {
    if (!pending_) return;
    if (report.download) {
        return askToDownload(window_, *report.download, [this](bool agreed) {
            if (!agreed || !pending_) return cancel();
            check_.validate(pending_->first, pending_->second);
        });
    }
    const auto run = *pending_;
    if (report.problems.empty()) {
        runOrShowError(window_, tr("The run was not started"), [&] {
            monitor_->launch(run.first, run.second, {.claim = claim_});
            resumer_->recordLaunch(run.first);
        });
    } else {
        draft_->reportProblems(report.problems);
        navigator_->showProblems();
    }
    cancel();
}

void Launcher::askToQueue(const Config& config, const RunFolder& folder, const DeviceHolder& occupant) {
    navigator_->show(Page::Launch);
    QPushButton* wait = askToConfirm(window_, tr("The GPU is busy"),
                                     tr("A GPU that this run needs is in use by %1.\n\n"
                                        "The queue can start this run once it is free.")
                                         .arg(toQt(occupant.name())),
                                     "queueInstead", tr("Add to queue"));
    connect(wait, &QPushButton::clicked, this, [=, this] { addToQueue({config}, false, folder); });
}

void Launcher::addToQueue(const std::vector<Config>& configs, bool spread,
                          const std::optional<RunFolder>& folder) {
    const QString message = configs.size() == 1 ? tr("Added a run to the queue")
                                                : tr("Added %1 runs to the queue").arg(configs.size());
    const auto add = [=, this](const TextList& gpus) {
        queue_->modify([=] { enqueue(spread ? spreadOverGpus(configs, gpus) : configs, gpus, folder); },
                       [=, this] { navigator_->showMessage(message); });
    };
    if (std::ranges::none_of(configs, mayUseGpus)) return add({});
    machine_->whenGpusKnown(this, [=, this](const TextList& gpus) {
        machine_->devices().empty()
            ? showError(window_, tr("Nothing was queued"), machine_->problems().join('\n'))
            : add(gpus);
    });
}

}  // namespace reelsmith
