#include "app/launch/launcher.h"

#include <QMessageBox>
#include <QPushButton>

#include "app/dialogs.h"
#include "app/launch/queue_monitor.h"
#include "app/machine.h"
#include "app/session.h"
#include "trainer/jobs/queue_plan.h"
#include "widgets/qt_text.h"

namespace reelsmith {
namespace {

/// A CPU may be shared. The run's own last engine, which has only just stopped, is given time to go.
DeviceClaim::Attempt claimFor(const DeviceChoice& devices, const fs::path& run, const std::stop_token& stop) {
    const auto ifBusy = devices.isCpu() ? DeviceClaim::IfBusy::Share : DeviceClaim::IfBusy::Yield;
    for (int triesLeft = 100;; std::this_thread::sleep_for(std::chrono::milliseconds(100))) {
        DeviceClaim::Attempt tried = DeviceClaim::take({devices.identities, run}, ifBusy);
        const bool isOwn = !tried.claim && tried.rival && tried.rival->run == run;
        if (!isOwn || --triesLeft == 0 || stop.stop_requested()) return tried;
    }
}

}  // namespace

Launcher::Launcher(Session* session) : QObject(session), session_(session), queue_(new QueueMonitor(this)) {
    // A verdict would be on another config.
    connect(session->draft(), &ConfigDraft::changed, this, &Launcher::cancel);
    connect(&check_, &ConfigCheck::activityChanged, this, &Launcher::changed);
    connect(&check_, &ConfigCheck::finished, this, &Launcher::judge);
    connect(queue_, &QueueMonitor::refused, this,
            [this](const QString& reason) { refuse(tr("The queue was not changed"), reason); });
}

void Launcher::cancel() {
    check_.cancel();
    claiming_.cancel();
    asking_.reset();
    checked_.reset();
    Q_EMIT changed();
}

void Launcher::checkAndLaunch(bool newRun) {
    const auto config = session_->validConfig();
    if (!config) return;
    attempt(qobject_cast<QWidget*>(session_->parent()), tr("The run was not started"), [&] {
        const RunFolder folder = newRun ? newRunFolder(*config) : *session_->monitor()->folder();
        checked_.emplace(*config, folder);
        if (mayUseGpus(*config) && session_->machine()->devices().empty()) session_->machine()->refresh();
        session_->show(Page::Watch);
        check_.validate(*config, folder);
    });
    Q_EMIT changed();
}

void Launcher::judge(const CheckReport& report) {
    if (!checked_) return;
    if (!report.problems.empty()) {
        session_->draft()->reportProblems(report.problems);  // which cancels
        session_->showProblems();
    } else if (mayUseGpus(checked_->first)) {
        asking_ = std::make_unique<QObject>();
        session_->machine()->withGpus(asking_.get(), [this](const TextList& gpus) { claimDevices(gpus); });
    } else {
        claimDevices({});
    }
}

void Launcher::claimDevices(const TextList& gpus) {
    if (!checked_) return;
    claiming_.run(
        [run = *checked_, gpus](const std::stop_token& stop) {
            return claimFor(chooseDevices(run.first, gpus), run.second.root(), stop);
        },
        [this](const DeviceClaim::Attempt& claimed) { launch(claimed); },
        [this](const QString& reason) {
            launch({});
            session_->notify(tr("It is not known whether the devices are free: %1").arg(reason));
        });
}

void Launcher::launch(const DeviceClaim::Attempt& claimed) {
    if (!checked_) return;
    const auto run = *checked_;
    if (!claimed.claim && claimed.rival) {
        offerQueue(run.first, run.second, *claimed.rival);
    } else {
        attempt(qobject_cast<QWidget*>(session_->parent()), tr("The run was not started"),
                [&] { session_->monitor()->launch(run.first, run.second, {.claim = claimed.claim}); });
    }
    cancel();
}

void Launcher::offerQueue(const Config& config, const RunFolder& folder, const DeviceHolder& rival) {
    auto* box = new QMessageBox(QMessageBox::Question, tr("The GPU is busy"),
                                tr("A GPU that this run needs is in use by %1.\n\n"
                                   "The queue can start this run once it is free.")
                                    .arg(toQt(rival.name())),
                                QMessageBox::Cancel, qobject_cast<QWidget*>(session_->parent()));
    box->setTextFormat(Qt::PlainText);
    box->setAttribute(Qt::WA_DeleteOnClose);
    QPushButton* wait = box->addButton(tr("Add to queue"), QMessageBox::AcceptRole);
    wait->setObjectName("queueInstead");
    box->setDefaultButton(wait);
    connect(wait, &QPushButton::clicked, this, [=, this] { addToQueue({config}, false, folder); });
    session_->show(Page::Launch);
    box->open();
}

void Launcher::addToQueue(const std::vector<Config>& configs, bool spread,
                          const std::optional<RunFolder>& folder) {
    const QString news = configs.size() == 1 ? tr("Added a run to the queue")
                                             : tr("Added %1 runs to the queue").arg(configs.size());
    const auto add = [=, this](const TextList& gpus) {
        queue_->change([=] { enqueue(spread ? spreadOverGpus(configs, gpus) : configs, gpus, folder); },
                       [=, this] { session_->notify(news); });
    };
    if (std::ranges::none_of(configs, mayUseGpus)) return add({});
    session_->machine()->withGpus(this, [=, this](const TextList& gpus) {
        const Machine* machine = session_->machine();
        machine->devices().empty() ? refuse(tr("Nothing was queued"), machine->problems().join('\n'))
                                   : add(gpus);
    });
}

void Launcher::refuse(const QString& failure, const QString& reason) {
    attempt(qobject_cast<QWidget*>(session_->parent()), failure,
            [&] { throw std::runtime_error(reason.toStdString()); });
}

}  // namespace reelsmith
