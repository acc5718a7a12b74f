#include "widgets/video/transport_bar.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QSlider>
#include <QToolButton>

#include <algorithm>

#include "widgets/theme/theme.h"

namespace reelsmith {

using theme::button;
using theme::Glyph;

TransportBar::TransportBar(PlaybackClock* clock, QWidget* parent)
    : QWidget(parent),
      clock_(clock),
      scrub_(new QSlider(Qt::Horizontal)),
      position_(theme::label({}, "muted")),
      speed_(new QComboBox),
      zoom_(theme::label({}, "muted")) {
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(0, 4, 0, 0);
    const auto on = [this](QToolButton* pressed, const auto& work) {
        connect(pressed, &QToolButton::clicked, this, work);
    };

    on(addButton(button("previousFrame", Glyph::StepBack, tr("Previous frame")), tr("comma"),
                 {Qt::Key_Comma}),
       [this] { pauseAt(clock_->frame() - 1); });
    play_ = addButton(button("playReview", Glyph::Pause, tr("Pause or play")), tr("Space"), {Qt::Key_Space});
    on(play_, [this] { clock_->setPlaying(!clock_->isPlaying()); });
    on(addButton(button("nextFrame", Glyph::StepForward, tr("Next frame")), tr("full stop"),
                 {Qt::Key_Period}),
       [this] { pauseAt(clock_->frame() + 1); });

    scrub_->setObjectName("scrub");
    scrub_->setAccessibleName(tr("Frame"));
    scrub_->setPageStep(1);
    connect(scrub_, &QSlider::sliderPressed, this, [this] { clock_->setPlaying(false); });
    connect(scrub_, &QSlider::valueChanged, this, &TransportBar::pauseAt);
    position_->setObjectName("framePosition");
    position_->setFixedSize(124, 24);  // so that a new number causes no relayout
    row->addSpacing(6);
    row->addWidget(scrub_, 1);
    row->addSpacing(4);
    row->addWidget(position_);
    addSpeeds();
    row->addSpacing(14);

    on(addButton(button("zoomOut", Glyph::Minus, tr("Zoom out")), "-", {Qt::Key_Minus}),
       [this] { Q_EMIT zoomRequested(1 / zoomStep); });
    zoom_->setObjectName("zoom");
    zoom_->setAlignment(Qt::AlignCenter);
    zoom_->setFixedWidth(52);
    row->addWidget(zoom_);
    on(addButton(button("zoomIn", Glyph::Plus, tr("Zoom in")), "+", {Qt::Key_Plus, Qt::Key_Equal}),
       [this] { Q_EMIT zoomRequested(zoomStep); });
    on(addButton(button("zoomFit", Glyph::Fit, tr("Fit to the window")), "0", {Qt::Key_0}),
       &TransportBar::fitRequested);

    connect(clock, &PlaybackClock::frameChanged, this, &TransportBar::display);
    const auto displayState = [this] {
        play_->setIcon(theme::icon(clock_->isPlaying() ? Glyph::Pause : Glyph::Play));
        display();
    };
    connect(clock, &PlaybackClock::stateChanged, this, displayState);
    displayState();
}

QToolButton* TransportBar::addButton(QToolButton* button, const QString& keyName, const QList<int>& keys) {
    button->setToolTip(tr("%1 (%2)").arg(button->toolTip(), keyName));
    for (const int key : keys) keys_[key] = button;
    layout()->addWidget(button);
    return button;
}

void TransportBar::addSpeeds() {
    for (const double speed : {0.125, 0.25, 0.5, 1.0, 2.0, 4.0})
        speed_->addItem(tr("%L1×").arg(speed), speed);
    speed_->setCurrentIndex(speed_->findData(1.0));
    speed_->setObjectName("speed");
    speed_->setAccessibleName(tr("Speed"));
    speed_->setToolTip(tr("Speed ([ and ])"));
    connect(speed_, &QComboBox::currentIndexChanged, this,
            [this] { clock_->setSpeed(speed_->currentData().toDouble()); });
    layout()->addWidget(speed_);
}

void TransportBar::displayZoom(double zoom) {
    zoom_->setText(tr("%1%").arg(qRound(100 * zoom)));
}

bool TransportBar::handleKey(int key) {
    if (key == Qt::Key_BracketLeft || key == Qt::Key_BracketRight) {
        const int next = speed_->currentIndex() + (key == Qt::Key_BracketLeft ? -1 : 1);
        speed_->setCurrentIndex(std::clamp(next, 0, speed_->count() - 1));
        return true;
    }
    if (keys_.contains(key)) keys_[key]->click();
    return keys_.contains(key);
}

void TransportBar::pauseAt(int frame) {
    clock_->setPlaying(false);
    clock_->seek(frame);
}

void TransportBar::display() {
    const int count = clock_->length().frames();
    const QSignalBlocker blocker(scrub_);
    scrub_->setRange(0, count - 1);
    scrub_->setValue(clock_->frame());
    position_->setText(tr("Frame %1 of %2").arg(clock_->frame() + 1).arg(count));
}

}  // namespace reelsmith
