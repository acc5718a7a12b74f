#include "widgets/video/preview_player.h"

#include <QBoxLayout>
#include <QLabel>
#include <QSlider>
#include <QToolButton>

#include <algorithm>

#include "widgets/theme/theme.h"

namespace reelsmith {

PreviewPlayer::PreviewPlayer(VideoGrid* grid, QWidget* parent)
    : QFrame(parent),
      grid_(grid),
      shownStep_(theme::label({}, "value")),
      position_(theme::label({}, "muted")),
      review_(theme::button("reviewStep", theme::Glyph::Film, tr("Open this step in Review"))),
      pause_(theme::button("pausePreviews", theme::Glyph::Pause, tr("Pause or play the previews"))),
      slider_(new QSlider(Qt::Horizontal)) {
    shownStep_->setObjectName("shownStep");
    pause_->setCheckable(true);
    slider_->setObjectName("previewStep");
    slider_->setAccessibleName(tr("Training step of the previews"));
    slider_->setPageStep(1);

    auto* header = new QHBoxLayout;
    header->setSpacing(10);
    header->addWidget(theme::label(tr("Previews"), "heading"));
    header->addWidget(shownStep_, 1);
    auto* controls = new QHBoxLayout;
    controls->setSpacing(10);
    controls->addWidget(pause_);
    controls->addWidget(slider_, 1);
    controls->addWidget(position_);
    controls->addWidget(review_);
    QBoxLayout* layout = theme::makeCard(this, header);
    layout->addWidget(grid_, 1);
    layout->addLayout(controls);

    connect(pause_, &QToolButton::toggled, this,
            [this](bool paused) { grid_->clock()->setPlaying(!paused); });
    connect(grid_->clock(), &PlaybackClock::stateChanged, this, &PreviewPlayer::displayClock);
    connect(review_, &QToolButton::clicked, this, [this] { Q_EMIT reviewRequested(currentStep()); });
    connect(slider_, &QSlider::valueChanged, this, [this] { Q_EMIT currentStepChanged(currentStep()); });
    setSteps({});
    displayClock();
}

int64_t PreviewPlayer::currentStep() const {
    return steps_.empty() ? -1 : steps_.at(slider_->value());
}

void PreviewPlayer::setCurrentStep(int64_t step) {
    slider_->setValue(static_cast<int>(std::ranges::lower_bound(steps_, step) - steps_.begin()));
}

void PreviewPlayer::setSteps(const std::vector<int64_t>& steps) {
    const bool following = slider_->value() == slider_->maximum();
    const int64_t kept = currentStep();
    steps_ = steps;
    {
        const QSignalBlocker blocker(slider_);
        slider_->setRange(0, std::max(0, static_cast<int>(steps.size()) - 1));
        setCurrentStep(following && !steps.empty() ? steps.back() : kept);
    }
    slider_->setEnabled(steps.size() > 1);
    review_->setEnabled(!steps.empty());
    if (steps.empty()) setShownStep(-1);
    Q_EMIT currentStepChanged(currentStep());
}

void PreviewPlayer::setShownStep(int64_t step) {
    shownStep_->setText(step < 0 ? QString() : tr("step %L1").arg(step));
    position_->setText(step < 0 ? QString() : tr("%1 of %2").arg(slider_->value() + 1).arg(steps_.size()));
}

void PreviewPlayer::displayClock() {
    const PlaybackClock* clock = grid_->clock();
    pause_->setEnabled(clock->length().frames() > 1);
    pause_->setChecked(!clock->isPlaying());
    pause_->setIcon(theme::icon(clock->isPlaying() ? theme::Glyph::Pause : theme::Glyph::Play));
}

}  // namespace reelsmith
