#include "widgets/video/preview_player.h"

#include <QBoxLayout>
#include <QLabel>
#include <QSlider>
#include <QToolButton>

#include <algorithm>

#include "widgets/theme.h"

namespace reelsmith {

PreviewPlayer::PreviewPlayer(QWidget* parent)
    : QFrame(parent),
      grid_(new VideoGrid),
      shownStep_(theme::label({}, "value")),
      position_(theme::label({}, "muted")),
      pause_(new QToolButton),
      slider_(new QSlider(Qt::Horizontal)) {
    shownStep_->setObjectName("shownStep");
    pause_->setCheckable(true);
    pause_->setProperty("role", "small");
    pause_->setToolTip(tr("Pause or play the previews"));
    pause_->setAccessibleName(pause_->toolTip());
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
    QBoxLayout* layout = theme::makeCard(this, header);
    layout->addWidget(grid_, 1);
    layout->addLayout(controls);

    clock_.setTimerType(Qt::PreciseTimer);
    connect(&clock_, &QTimer::timeout, grid_, &VideoGrid::advance);
    connect(pause_, &QToolButton::toggled, this, &PreviewPlayer::updateClock);
    connect(slider_, &QSlider::valueChanged, this, [this] { Q_EMIT stepChosen(chosenStep()); });
    setSteps({});
}

int64_t PreviewPlayer::chosenStep() const {
    return steps_.empty() ? -1 : steps_.at(slider_->value());
}

void PreviewPlayer::setSteps(const std::vector<int64_t>& steps) {
    const bool following = slider_->value() == slider_->maximum();
    const auto kept = std::ranges::lower_bound(steps, chosenStep()) - steps.begin();
    steps_ = steps;
    {
        const QSignalBlocker once(slider_);
        slider_->setRange(0, std::max(0, static_cast<int>(steps.size()) - 1));
        slider_->setValue(following ? slider_->maximum() : static_cast<int>(kept));
    }
    slider_->setEnabled(steps.size() > 1);
    if (steps.empty()) play(-1, {});
    Q_EMIT stepChosen(chosenStep());
}

void PreviewPlayer::play(int64_t step, QList<Video> videos) {
    grid_->setVideos(std::move(videos));
    shownStep_->setText(step < 0 ? QString() : tr("step %L1").arg(step));
    position_->setText(step < 0 ? QString() : tr("%1 of %2").arg(slider_->value() + 1).arg(steps_.size()));
    updateClock();
}

void PreviewPlayer::updateClock() {
    double fps = 0;
    for (const Video& video : grid_->videos()) fps = std::max(fps, video.fps);
    pause_->setEnabled(fps > 0);
    pause_->setIcon(theme::icon(pause_->isChecked() ? theme::Glyph::Play : theme::Glyph::Pause));
    if (fps > 0 && !pause_->isChecked()) {
        clock_.start(qRound(1000 / fps));
    } else {
        clock_.stop();
    }
}

}  // namespace reelsmith
