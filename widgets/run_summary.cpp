#include "widgets/run_summary.h"

#include <QBoxLayout>
#include <QLabel>
#include <QProgressBar>

#include "trainer/base/strings.h"
#include "widgets/qt_text.h"
#include "widgets/theme.h"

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

void displayState(QLabel* label, RunState state) {
    const QString name = toQt(stateName(state));
    label->setText(name.left(1).toUpper() + name.mid(1));
    theme::setRole(label, roleOf(state));
}

RunSummary::RunSummary(QWidget* parent)
    : QFrame(parent),
      state_(theme::label({}, "idle")),
      headline_(theme::paragraph({}, "heading")),
      detail_(theme::label({}, "muted")),
      progress_(new QProgressBar),
      error_(theme::paragraph({}, "banner")) {
    state_->setObjectName("runState");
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
    layout->addWidget(error_);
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
    detail_->setText(toQt(status.device));
    progress_->setRange(0, static_cast<int>(std::max<int64_t>(status.totalSteps, 1)));
    progress_->setValue(static_cast<int>(status.step));
    error_->setText(toQt(status.error));
    error_->setVisible(!status.error.empty());
}

}  // namespace reelsmith
