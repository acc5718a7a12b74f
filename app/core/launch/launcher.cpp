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
DeviceClaim::Attempt claimFor(const DeviceHolder& wanted, const std::stop_token& stop) {
    const bool isCpu = wanted.devices == TextList{cpuIdentity};
    return DeviceClaim::takeOver(wanted, isCpu ? DeviceClaim::IfBusy::Share : DeviceClaim::IfBusy::Yield,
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
      pause_(new RunResumer(draft, monitor, navigator, queue_, window, this)),
      check_(this) {
    // A pending check would be for the previous config.
    connect(draft, &ConfigDraft::changed, this, &Launcher::cancel);
    connect(pause_, &RunResumer::changed, this, &Launcher::changed);
    connect(pause_, &RunResumer::stopped, this, [this] { checkAndLaunch(false); });
    connect(&check_, &ConfigCheck::activityChanged, this, &Launcher::changed);
    connect(&check_, &ConfigCheck::finished, this, &Launcher::launch);
    connect(&check_, &ConfigCheck::failed, this, [this](const QString& reason) {
        cancel();
        showError(window_, tr("The run was not started"), reason);
    });
    connect(queue_, &QueueMonitor::refused, this,
            [this](const QString& reason) { showError(window_, tr("The queue was not changed"), reason); });
}

void Launcher::cancel() {
    check_.cancel();
    claiming_.cancel();
    asking_.reset();
    claim_.reset();
    checked_.reset();
    Q_EMIT changed();
}

std::optional<RunFolder> Launcher::runToContinue() const {
    if (!monitor_->isLoaded() || monitor_->isActive() || monitor_->isMissing()) return std::nullopt;
    const auto& config = draft_->parsed().config;
    const int64_t planned = config ? config->span("train.steps").plainSteps() : 0;  // 0 if in epochs
    const RunStatus& status = monitor_->status();
    // A run that failed after its last step still has its previews to make.
    const bool hasWork = status.state != RunState::Finished || planned > status.step;
    const bool isPastItsEnd = planned > 0 && planned < status.savedStep;
    return hasWork && !isPastItsEnd ? std::optional(*monitor_->folder()) : std::nullopt;
}

bool Launcher::canContinue() const {
    if (isChecking()) return false;
    if (!monitor_->isPaused()) return runToContinue().has_value();
    return !pause_->isBusy() && monitor_->accepts(Request::Continue);
}

void Launcher::continueRun() {
    monitor_->isActive() ? pause_->goOn() : checkAndLaunch(false);
}

// The claim comes before the check, which may itself take memory on a GPU.
void Launcher::checkAndLaunch(bool newRun) {
    const auto config = draft_->validConfig();
    if (!config) return;
    runOrShowError(window_, tr("The run was not started"), [&] {
        const RunFolder folder = newRun ? newRunFolder(*config) : *monitor_->folder();
        navigator_->show(Page::Watch);
        checked_.emplace(*config, folder);
        if (!mayUseGpus(*config)) return claimDevices({});
        asking_ = std::make_unique<QObject>();
        machine_->whenGpusKnown(asking_.get(), [this](const TextList& gpus) { claimDevices(gpus); });
    });
    Q_EMIT changed();
}

void Launcher::claimDevices(const TextList& gpus) {
    if (!checked_) return;
    const auto run = *checked_;
    claiming_.run(
        [run, gpus](const std::stop_token& stop) {
            return claimFor({devicesToClaim(run.first, gpus), run.second.root()}, stop);
        },
        [this, run](const DeviceClaim::Attempt& claimed) {
            claim_ = claimed.claim;
            if (claim_ || !claimed.occupant)
                return check_.validate(run.first, run.second, ConfigCheck::Models::OnlyMeasure);
            cancel();
            offerQueue(run.first, run.second, *claimed.occupant);
        },
        [this, run](const QString& reason) {
            navigator_->showMessage(tr("It is not known whether the devices are free: %1").arg(reason));
            check_.validate(run.first, run.second, ConfigCheck::Models::OnlyMeasure);
        });
}

void Launcher::launch(const CheckReport& report) {
    if (!checked_) return;
    if (report.download) {
        return askToDownload(window_, *report.download, [this](bool agreed) {
            if (!agreed || !checked_) return cancel();
            check_.validate(checked_->first, checked_->second);
        });
    }
    const auto run = *checked_;
    if (report.problems.empty()) {
        runOrShowError(window_, tr("The run was not started"), [&] {
            monitor_->launch(run.first, run.second, {.claim = claim_});
            pause_->noteLaunch(run.first);
        });
    } else {
        draft_->reportProblems(report.problems);
        navigator_->showProblems();
    }
    cancel();
}

void Launcher::offerQueue(const Config& config, const RunFolder& folder, const DeviceHolder& occupant) {
    navigator_->show(Page::Launch);
    QPushButton* wait = offer(window_, tr("The GPU is busy"),
                              tr("A GPU that this run needs is in use by %1.\n\n"
                                 "The queue can start this run once it is free.")
                                  .arg(toQt(occupant.name())),
                              "queueInstead", tr("Add to queue"));
    connect(wait, &QPushButton::clicked, this, [=, this] { addToQueue({config}, false, folder); });
}

void Launcher::addToQueue(const std::vector<Config>& configs, bool spread,
                          const std::optional<RunFolder>& folder) {
    const QString news = configs.size() == 1 ? tr("Added a run to the queue")
                                             : tr("Added %1 runs to the queue").arg(configs.size());
    const auto add = [=, this](const TextList& gpus) {
        queue_->change([=] { enqueue(spread ? spreadOverGpus(configs, gpus) : configs, gpus, folder); },
                       [=, this] { navigator_->showMessage(news); });
    };
    if (std::ranges::none_of(configs, mayUseGpus)) return add({});
    machine_->whenGpusKnown(this, [=, this](const TextList& gpus) {
        machine_->devices().empty()
            ? showError(window_, tr("Nothing was queued"), machine_->problems().join('\n'))
            : add(gpus);
    });
}

}  // namespace reelsmith
