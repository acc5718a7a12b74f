#include "app/launch/check_panel.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>
#include <QScrollArea>
#include <QToolButton>

#include "app/launch/launcher.h"
#include "app/launch/queue_monitor.h"
#include "app/machine.h"
#include "widgets/empty_state.h"
#include "widgets/launch/report_view.h"
#include "widgets/qt_text.h"
#include "widgets/theme.h"

namespace reelsmith {
namespace {

std::optional<DeviceHolder> rivalOf(const Session& session) {
    const auto& config = session.draft()->parsed().config;
    if (!config) return std::nullopt;
    return findHolder(session.launcher()->queue()->report().holders,
                      likelyIdentities(*config, session.machine()->gpus()));
}

/// What is free now says little about what a queued run will find.
CheckReport withRivalNoted(CheckReport report, const Session& session) {
    if (const auto rival = rivalOf(session); rival && report.estimate) {
        report.warnings.push_back(fmt::format(
            "Checked while {} was using the device. A queued run will have it to itself.", rival->name()));
    }
    return report;
}

}  // namespace

CheckPanel::CheckPanel(Session* session, QWidget* parent)
    : QFrame(parent),
      session_(session),
      verdict_(theme::label({}, "idle")),
      activity_(theme::label({}, "help")),
      again_(theme::button("checkAgain", theme::Glyph::Refresh, tr("Check again"))),
      body_(new QScrollArea) {
    verdict_->setObjectName("checkVerdict");
    activity_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    auto* header = new QHBoxLayout;
    header->setSpacing(10);
    header->addWidget(theme::label(tr("Check"), "title"));
    header->addWidget(verdict_, 0, Qt::AlignVCenter);
    header->addWidget(activity_, 1);
    header->addWidget(again_);
    body_->setProperty("role", "plain");
    body_->setAccessibleName(tr("What the run will need"));
    body_->setWidgetResizable(true);
    theme::makeCard(this, header)->addWidget(body_, 1);
    setMinimumWidth(470);

    settled_.setSingleShot(true);
    settled_.setInterval(300);  // lets several devices be ticked in one go
    connect(&settled_, &QTimer::timeout, this, &CheckPanel::start);
    connect(session->draft(), &ConfigDraft::changed, this, &CheckPanel::follow);
    connect(&check_, &ConfigCheck::activityChanged, this, [this] { activity_->setText(check_.activity()); });
    connect(&check_, &ConfigCheck::finished, this, [this](const CheckReport& report) {
        display(report_.emplace(withRivalNoted(report, *session_)));
    });
    connect(again_, &QToolButton::clicked, this, &CheckPanel::checkAgain);
    connect(session->launcher()->queue(), &QueueMonitor::changed, this, [this] {
        if (!heldBack_ || !isVisible() || rivalOf(*session_) ||
            session_->launcher()->queue()->report().hasWork)
            return;
        subject_.clear();
        follow();
    });
}

std::vector<Problem> CheckPanel::problems() const {
    return report_ ? report_->problems : std::vector<Problem>();
}

void CheckPanel::showEvent(QShowEvent* /*event*/) {
    follow();
}

void CheckPanel::hideEvent(QHideEvent* /*event*/) {
    settled_.stop();
    check_.cancel();
    if (!report_ || !report_->problems.empty()) subject_.clear();  // they may be mended outside the config
}

void CheckPanel::follow() {
    if (!isVisible()) return;
    const ConfigDraft* draft = session_->draft();
    const auto& config = draft->parsed().config;
    const std::string subject = config && draft->problems().empty() ? config->toYaml() : "";
    if (!subject.empty() && subject == subject_) return;

    subject_ = subject;
    heldBack_ = false;
    report_.reset();
    settled_.stop();
    check_.cancel();
    again_->setEnabled(!draft->file().empty());
    if (draft->file().empty()) {
        auto* empty = new EmptyState(theme::Glyph::Launch, tr("No config is open"),
                                     tr("Open one to see the memory, disk and time that it will need."));
        connect(empty->addButton("openConfigToCheck", tr("Open config…")), &QPushButton::clicked, session_,
                &Session::configWanted);
        displayVerdict({}, "idle");
        displayBody(empty);
    } else if (subject.empty()) {
        display({.problems = draft->problems()});
    } else {
        displayVerdict(tr("Checking…"), "busy");
        displayBody(new EmptyState(theme::Glyph::Clock, tr("Working out what this run needs"),
                                   tr("You can start or queue it without waiting.")));
        settled_.start();
    }
}

void CheckPanel::start() {
    const auto& config = session_->draft()->parsed().config;
    if (!config) return;
    const Machine* machine = session_->machine();
    if (mayUseGpus(*config) && machine->devices().empty() && machine->problems().isEmpty())
        return settled_.start();  // it is not yet known which GPUs there are
    const auto rival = rivalOf(*session_);
    const bool isRisky = rival && rival->devices != TextList{cpuIdentity} && !insisted_;
    insisted_ = false;
    isRisky ? holdBack() : check_.estimate(*config);
}

// A CUDA context of its own could take the last of the memory from a run, and end it.
void CheckPanel::holdBack() {
    heldBack_ = true;
    auto* empty = new EmptyState(theme::Glyph::Chip, tr("The GPU is in use"),
                                 tr("A check takes some of its memory, so it waits until the GPU is free. "
                                    "You can queue this run without one."));
    connect(empty->addButton("checkAnyway", tr("Check anyway")), &QPushButton::clicked, this, [this] {
        insisted_ = true;
        checkAgain();
    });
    displayVerdict(tr("Not checked"), "waiting");
    displayBody(empty);
}

void CheckPanel::checkAgain() {
    subject_.clear();
    session_->draft()->checkPaths();  // which leads to follow()
}

void CheckPanel::display(const CheckReport& report) {
    if (!report.problems.empty()) {
        displayVerdict(tr("Cannot start"), "failed");
    } else if (!report.advice.empty()) {
        displayVerdict(tr("May not fit"), "failed");
    } else {
        displayVerdict(tr("Ready"), "done");
    }
    auto* view = new ReportView(report);
    connect(view, &ReportView::problemChosen, this, &CheckPanel::goTo);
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

void CheckPanel::goTo(const Problem& problem) {
    if (session_->draft()->problems().empty()) session_->draft()->reportProblems({problem});
    session_->showProblems();
}

}  // namespace reelsmith
