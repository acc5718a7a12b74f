#include "widgets/data/clip_player.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPainter>
#include <QSlider>
#include <QToolButton>

#include "widgets/theme/theme.h"

namespace reelsmith {

ClipPlayer::ClipPlayer(QWidget* parent)
    : QWidget(parent),
      screen_(new QWidget),
      pause_(theme::button("clipPause", theme::Glyph::Pause, tr("Play or pause"))),
      position_(new QSlider(Qt::Horizontal)),
      counter_(theme::label({}, "help")),
      controls_(new QHBoxLayout) {
    screen_->setMinimumHeight(96);
    position_->setObjectName("clipPosition");
    position_->setAccessibleName(tr("Frame"));
    position_->setPageStep(1);
    counter_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    controls_->addWidget(pause_);
    controls_->addWidget(position_, 1);
    controls_->addWidget(counter_);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(screen_, 1);
    layout->addLayout(controls_);

    timer_.setTimerType(Qt::PreciseTimer);
    connect(&timer_, &QTimer::timeout, this,
            [this] { position_->setValue((position_->value() + 1) % frames_.count); });
    connect(position_, &QSlider::valueChanged, this, &ClipPlayer::updatePlayback);
    connect(position_, &QSlider::actionTriggered, this, [this] { setPaused(true); });
    connect(position_, &QSlider::sliderPressed, this, [this] { setPaused(true); });
    connect(pause_, &QToolButton::clicked, this, [this] { setPaused(!paused_); });
    showMessage({});
}

void ClipPlayer::play(Frames frames, double fps) {
    frames_ = std::move(frames);
    timer_.setInterval(qRound(1000 / std::clamp(fps, 1.0, 60.0)));
    position_->setRange(0, std::max(0, frames_.count - 1));
    position_->setValue(0);
    counter_->setMinimumWidth(
        counter_->fontMetrics().horizontalAdvance(QString("%1 / %1 ").arg(frames_.count)));
    pause_->setEnabled(frames_.count > 1);
    position_->setEnabled(frames_.count > 1);
    updatePlayback();
}

void ClipPlayer::showMessage(const QString& message) {
    message_ = message;
    play({}, 1);
}

void ClipPlayer::addControl(QWidget* control) {
    controls_->addWidget(control);
}

void ClipPlayer::setPaused(bool paused) {
    paused_ = paused;
    pause_->setIcon(theme::icon(paused ? theme::Glyph::Play : theme::Glyph::Pause));
    updatePlayback();
}

void ClipPlayer::updatePlayback() {
    const bool runs = !paused_ && frames_.count > 1 && isVisible();
    if (runs != timer_.isActive()) runs ? timer_.start() : timer_.stop();
    counter_->setText(frames_.count == 0 ? QString()
                                         : QString("%1 / %2").arg(position_->value() + 1).arg(frames_.count));
    update(screen_->geometry());
}

void ClipPlayer::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    const QRect available = screen_->geometry();
    painter.fillRect(available, theme::window());
    if (frames_.count == 0) {
        painter.setPen(theme::muted());
        painter.drawText(available.adjusted(12, 4, -12, -4), Qt::AlignCenter | Qt::TextWordWrap, message_);
        return;
    }
    const auto [width, height] = frames_.size;
    const QImage frame(std::as_const(frames_).pixel(position_->value(), 0, 0), width, height,
                       qsizetype{3} * width, QImage::Format_RGB888);
    QRect target({}, frame.size().scaled(available.size(), Qt::KeepAspectRatio));
    target.moveCenter(available.center());
    // At high magnification, show the pixels rather than a blur.
    painter.setRenderHint(QPainter::SmoothPixmapTransform, target.width() * devicePixelRatio() < 3 * width);
    painter.drawImage(target, frame);
}

}  // namespace reelsmith
