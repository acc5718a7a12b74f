#include "widgets/run/run_summary.h"

#include <QBoxLayout>
#include <QLabel>
#include <QProgressBar>
#include <QPushButton>

#include "trainer/base/text/strings.h"
#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

const char* roleOf(RunState state) {
    switch (state) {
        case RunState::Paused:
        case RunState::Waiting:
        case RunState::Stopped: return "waiting";
        case RunState::Finished: return "done";
        case RunState::Failed: return "failed";
        default: return "busy";
    }
}

}  // namespace

QString stateTitle(RunState state) {
    const QString name = toQt(stateName(state));
    return name.left(1).toUpper() + name.mid(1);
}

theme::Color stateColor(RunState state) {
    const std::string_view role = roleOf(state);
    return role == "waiting"  ? theme::blue
           : role == "done"   ? theme::green
           : role == "failed" ? theme::danger
                              : theme::accent;
}

void displayState(QLabel* label, RunState state) {
    label->setText(stateTitle(state));
    theme::setRole(label, roleOf(state));
}

RunSummary::RunSummary(QWidget* parent)
    : QFrame(parent),
      state_(theme::label({}, "idle")),
      headline_(theme::label({}, "heading")),
      detail_(theme::label({}, "muted")),
      progress_(new QProgressBar),
      error_(theme::wrappedLabel({}, "banner")),
      continue_(theme::button("continueFailed", tr("Continue"), "primary")),
      warning_(theme::wrappedLabel({}, "caution")) {
    warning_->setObjectName("runCaution");
    continue_->setToolTip(tr("Go on from the last checkpoint, with the settings on the Configure page"));
    connect(continue_, &QPushButton::clicked, this, &RunSummary::continueRequested);
    state_->setObjectName("runState");
    headline_->setObjectName("runProgress");
    headline_->setMinimumWidth(1);
    error_->setObjectName("runError");
    error_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    progress_->setTextVisible(false);
    progress_->setAccessibleName(tr("Training progress"));

    auto* header = new QHBoxLayout;
    header->setSpacing(12);
    header->addWidget(state_);
    header->addWidget(headline_, 1);
    header->addWidget(detail_);
    QBoxLayout* layout = theme::makeCard(this, header);
    layout->setSpacing(9);
    layout->addWidget(progress_);
    auto* errorRow = new QHBoxLayout;
    errorRow->addWidget(error_, 1);
    errorRow->addWidget(continue_);
    layout->addLayout(errorRow);
    layout->addWidget(warning_);
    setContinueVisible(false);
    setWarning({});
}

void RunSummary::setContinueVisible(bool visible) {
    continue_->setVisible(visible);
}

void RunSummary::setWarning(const QString& text) {
    warning_->setText(text);
    warning_->setVisible(!text.isEmpty());
}

void RunSummary::displayIdle(const QString& state, const QString& hint) {
    state_->setText(state);
    theme::setRole(state_, "idle");
    headline_->setText(hint);
    detail_->clear();
    progress_->reset();
    error_->hide();
}

void RunSummary::display(const RunStatus& status) {
    displayState(state_, status.state);

    QString headline = tr("Step %L1 of %L2").arg(status.step).arg(status.totalSteps);
    if (status.isActive() && status.secondsLeft)
        headline += tr("  ·  %1 left").arg(toQt(formatDuration(*status.secondsLeft)));
    headline_->setText(headline);
    QStringList details{toQt(status.device)};
    if (!status.host.empty() && status.host != hostName()) details << tr("on %1").arg(toQt(status.host));
    if (status.savedStep > 0) details.prepend(tr("Saved at step %L1").arg(status.savedStep));
    details.removeAll(QString());
    detail_->setText(details.join("  ·  "));
    progress_->setRange(0, static_cast<int>(std::max<int64_t>(status.totalSteps, 1)));
    progress_->setValue(static_cast<int>(status.step));
    error_->setText(toQt(status.error));
    error_->setVisible(!status.error.empty());
}

}  // namespace reelsmith
