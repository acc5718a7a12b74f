#include "app/pages/launch/check_panel.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>
#include <QScrollArea>
#include <QToolButton>

#include "app/core/launch/download_prompt.h"
#include "app/core/launch/queue_monitor.h"
#include "trainer/base/text/strings.h"
#include "widgets/common/empty_state.h"
#include "widgets/common/problem_text.h"
#include "widgets/common/qt_text.h"
#include "widgets/launch/gpu_selector.h"
#include "widgets/launch/report_view.h"
#include "widgets/theme/theme.h"

namespace reelsmith {

CheckPanel::CheckPanel(ConfigDraft* draft, const RunMonitor* monitor, const Machine* machine,
                       const Launcher* launcher, Navigator* navigator, QWidget* parent)
    : QFrame(parent),
      draft_(draft),
      machine_(machine),
      launcher_(launcher),
      navigator_(navigator),
      verdict_(theme::label({}, "idle")),
      activity_(theme::label({}, "help")),
      gpus_(new GpuSelector),
      refresh_(theme::button("checkAgain", theme::Glyph::Refresh, tr("Check again"))),
      body_(new QScrollArea),
      check_(this) {
    verdict_->setObjectName("checkVerdict");
    activity_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    auto* header = new QHBoxLayout;
    header->setSpacing(10);
    header->addWidget(theme::label(tr("Check"), "title"));
    header->addWidget(verdict_, 0, Qt::AlignVCenter);
    header->addWidget(activity_, 1);
    header->addWidget(gpus_);
    header->addWidget(refresh_);
    body_->setProperty("role", "plain");
    body_->setAccessibleName(tr("What the run will need"));
    body_->setWidgetResizable(true);
    theme::makeCard(this, header)->addWidget(body_, 1);
    setMinimumWidth(470);

    debounceTimer_.setSingleShot(true);
    debounceTimer_.setInterval(300);  // debounces checking several devices
    connect(&debounceTimer_, &QTimer::timeout, this, &CheckPanel::start);
    connect(draft, &ConfigDraft::changed, this, &CheckPanel::onDraftChanged);
    connect(&check_, &ConfigCheck::activityChanged, this, [this] { activity_->setText(check_.activity()); });
    connect(&check_, &ConfigCheck::finished, this, &CheckPanel::onCheckFinished);
    connect(&check_, &ConfigCheck::failed, this, &CheckPanel::displayFailure);
    connect(gpus_, &GpuSelector::changed, this, &CheckPanel::checkAgain);
    connect(refresh_, &QToolButton::clicked, this, &CheckPanel::checkAgain);
    connect(launcher->queue(), &QueueMonitor::changed, this, &CheckPanel::onQueueChanged);
    connect(monitor, &RunMonitor::statusChanged, this, [this] {
        if (runToContinue() == run_) return;
        checkedYaml_.clear();
        onDraftChanged();
    });
}

TextList CheckPanel::devices() const {
    const auto& config = draft_->parsed().config;
    return config ? devicesToClaim(*config, machine_->gpus()) : TextList();
}

std::optional<DeviceHolder> CheckPanel::findOccupant() const {
    return findHolder(launcher_->queue()->report().holders, devices());
}

bool CheckPanel::isReservedByQueue() const {
    const QueueReport& queue = launcher_->queue()->report();
    const TextList ours = devices();
    return !queue.paused && std::ranges::any_of(queue.rows, [&](const QueueReport::Row& row) {
        const TextList& wanted = row.entry.devices.identities;
        return !row.entry.hasEnded() && std::ranges::find_first_of(wanted, ours) != wanted.end();
    });
}

fs::path CheckPanel::runToContinue() const {
    const auto run = launcher_->runToContinue();
    return run ? run->root() : fs::path();
}

std::vector<Problem> CheckPanel::problems() const {
    return report_ ? report_->problems : std::vector<Problem>();
}

void CheckPanel::showEvent(QShowEvent* /*event*/) {
    onDraftChanged();
}

void CheckPanel::hideEvent(QHideEvent* /*event*/) {
    debounceTimer_.stop();
    check_.cancel();
    if (!report_ || !report_->problems.empty() || report_->download || !continueError_.isEmpty())
        checkedYaml_.clear();  // they may be fixed outside the config
}

void CheckPanel::onDraftChanged() {
    if (!isVisible()) return;
    const auto& config = draft_->parsed().config;
    const std::string yaml = config && draft_->problems().empty() ? config->toYaml() : "";
    const fs::path run = runToContinue();
    if (!yaml.empty() && yaml == checkedYaml_ && run == run_) return;

    checkedYaml_ = yaml;
    run_ = run;
    continueError_.clear();
    isDeferred_ = false;
    report_.reset();
    debounceTimer_.stop();
    check_.cancel();
    refresh_->setEnabled(!draft_->file().empty());
    if (draft_->file().empty()) {
        auto* empty = new EmptyState(theme::Glyph::Launch, tr("No config is open"),
                                     tr("Open one to see the memory, disk and time that it will need."));
        connect(empty->addButton("openConfigToCheck", tr("Open config…")), &QPushButton::clicked, navigator_,
                &Navigator::openConfigRequested);
        displayVerdict({}, "idle");
        displayBody(empty);
    } else if (yaml.empty()) {
        display({.problems = draft_->problems()});
    } else {
        const bool fetches = yaml == downloadApproved_;
        displayVerdict(fetches ? tr("Downloading…") : tr("Checking…"), "busy");
        displayBody(new EmptyState(theme::Glyph::Clock, tr("Working out what this run needs"),
                                   fetches ? tr("The download pauses while another page is on show.")
                                           : tr("You can start or queue it without waiting.")));
        debounceTimer_.start();
    }
}

void CheckPanel::start() {
    const auto& config = draft_->parsed().config;
    if (!config) return;
    if (!gpus_->isThisMachine()) return estimate(*config, launcher_->runToContinue());
    if (mayUseGpus(*config) && machine_->devices().empty() && machine_->problems().isEmpty())
        return debounceTimer_.start();  // it is not yet known which GPUs there are
    const auto occupant = findOccupant();
    const bool isRisky = occupant && occupant->devices != TextList{cpuIdentity} && !isForced_;
    isForced_ = false;
    isRisky ? showGpuBusy() : estimate(*config, launcher_->runToContinue());
}

void CheckPanel::estimate(const Config& config, const std::optional<RunFolder>& run) {
    check_.estimate(
        config, run, gpus_->argument(),
        checkedYaml_ == downloadApproved_ ? ConfigCheck::Models::Fetch : ConfigCheck::Models::NoDownload);
}

void CheckPanel::showDownloadPrompt(const Download& download) {
    auto* empty = new EmptyState(theme::Glyph::Clock, tr("The models are not on this machine yet"),
                                 tr("%1\nThe check needs them, and a queued run fetches them when it starts.")
                                     .arg(describeDownload(download)));
    connect(empty->addButton("downloadModels", tr("Download %1").arg(toQt(formatBytes(download.bytes)))),
            &QPushButton::clicked, this, [this] {
                downloadApproved_ = checkedYaml_;
                checkAgain();
            });
    displayVerdict(tr("Not downloaded"), "waiting");
    displayBody(empty);
}

// If the run cannot be continued, the config is checked again as a new run.
void CheckPanel::onCheckFinished(CheckReport report) {
    const auto& config = draft_->parsed().config;
    if (config && !run_.empty() && continueError_.isEmpty() && !report.problems.empty()) {
        QStringList lines;
        for (const Problem& problem : report.problems) lines << keyAndMessage(problem);
        continueError_ = lines.join('\n');
        return estimate(*config, std::nullopt);
    }
    if (report.problems.empty() && !continueError_.isEmpty()) {
        const QString warning = tr("These figures are for a new run, as this one cannot be continued.\n%1");
        report.warnings.insert(report.warnings.begin(), warning.arg(continueError_).toStdString());
    }
    downloadApproved_.clear();
    display(report_.emplace(std::move(report)));
}

// A check that was deferred, or made while a device was in use, is repeated once the devices are free.
void CheckPanel::onQueueChanged() {
    const bool wasInUse =
        isDeferred_ || (report_ && report_->estimate && !report_->estimate->inUseBy.empty());
    const bool isKnown = launcher_->queue()->errorString().isEmpty();
    if (!wasInUse || !isKnown || !isVisible() || findOccupant() || isReservedByQueue()) return;
    checkedYaml_.clear();
    onDraftChanged();
}

void CheckPanel::displayFailure(const QString& reason) {
    auto* empty = new EmptyState(theme::Glyph::Warning, tr("The check did not finish"),
                                 tr("%1\nYou can still queue this run.").arg(reason));
    connect(empty->addButton("retryCheck", tr("Check again")), &QPushButton::clicked, this,
            &CheckPanel::checkAgain);
    displayVerdict(tr("Not checked"), "waiting");
    displayBody(empty);
}

// The check's CUDA context could make a running job run out of memory.
void CheckPanel::showGpuBusy() {
    isDeferred_ = true;
    auto* empty = new EmptyState(theme::Glyph::Chip, tr("The GPU is in use"),
                                 tr("A check takes some of its memory, so it waits until the GPU is free. "
                                    "You can queue this run without one."));
    connect(empty->addButton("checkAnyway", tr("Check anyway")), &QPushButton::clicked, this, [this] {
        isForced_ = true;
        checkAgain();
    });
    displayVerdict(tr("Not checked"), "waiting");
    displayBody(empty);
}

void CheckPanel::checkAgain() {
    checkedYaml_.clear();
    draft_->refreshPaths();  // which leads to onDraftChanged()
}

void CheckPanel::display(const CheckReport& report) {
    if (report.download) return showDownloadPrompt(*report.download);
    if (!report.problems.empty()) {
        displayVerdict(tr("Cannot start"), "failed");
    } else if (!report.advice.empty()) {
        displayVerdict(tr("May not fit"), "failed");
    } else if (!continueError_.isEmpty()) {
        displayVerdict(tr("Only as a new run"), "waiting");
    } else if (report.verdict == Verdict::Finished) {
        displayVerdict(tr("Finished"), "idle");
    } else if (report.verdict != Verdict::Ready) {
        displayVerdict(tr("Fit unknown"), "waiting");
    } else if (!gpus_->isThisMachine()) {
        displayVerdict(tr("Fits"), "done");
    } else {
        displayVerdict(run_.empty() ? tr("Ready") : tr("Ready to continue"), "done");
    }
    auto* view = new ReportView(
        report, gpus_->isThisMachine() ? ReportView::Subject::ThisMachine : ReportView::Subject::OtherGpus);
    connect(view, &ReportView::problemActivated, this, &CheckPanel::showProblem);
    connect(view, &ReportView::proposalAccepted, this,
            [this, proposal = report.proposal] { apply(proposal); });
    displayBody(view);
}

void CheckPanel::displayVerdict(const QString& verdict, const char* role) {
    activity_->clear();
    verdict_->setText(verdict);
    verdict_->setVisible(!verdict.isEmpty());
    theme::setRole(verdict_, role);
}

void CheckPanel::displayBody(QWidget* body) {
    if (QWidget* old = body_->takeWidget()) old->deleteLater();  // one of its buttons may be the caller
    body_->setWidget(body);
    body->setAutoFillBackground(false);
}

void CheckPanel::apply(const SuggestedSettings& proposal) {
    draft_->undoStack()->beginMacro(tr("settings that fit"));
    for (const auto& [key, value] : proposal) draft_->set(key, value);
    draft_->undoStack()->endMacro();
}

void CheckPanel::showProblem(const Problem& problem) {
    if (draft_->problems().empty()) draft_->reportProblems({problem});
    navigator_->showProblems();
}

}  // namespace reelsmith
