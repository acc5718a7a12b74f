#include "widgets/video/playback_clock.h"

#include <QEvent>
#include <QWidget>

#include <cmath>

namespace reelsmith {

PlaybackClock::PlaybackClock(QWidget* viewer)
    : QObject(viewer), shown_(viewer->isVisible()), timer_(new QTimer(this)) {
    timer_->setSingleShot(true);
    timer_->setTimerType(Qt::PreciseTimer);
    connect(timer_, &QTimer::timeout, this, &PlaybackClock::tick);
    viewer->installEventFilter(this);
}

void PlaybackClock::setLength(const PlaybackLength& length) {
    if (length == length_) return;
    const int kept = qRound(seconds() * length.fps);
    length_ = length;
    frame_ = kept < length.frames() ? kept : 0;
    restart();
    Q_EMIT stateChanged();
    Q_EMIT frameChanged();
}

void PlaybackClock::seek(int frame) {
    const int count = length_.frames();
    frame_ = (frame % count + count) % count;
    restart();
    Q_EMIT frameChanged();
}

void PlaybackClock::setPlaying(bool playing) {
    if (std::exchange(playing_, playing) == playing) return;
    restart();
    Q_EMIT stateChanged();
}

void PlaybackClock::setSpeed(double speed) {
    speed_ = speed;
    restart();
}

bool PlaybackClock::eventFilter(QObject* /*viewer*/, QEvent* event) {
    // Minimising sends these too, though isVisible() stays true.
    if (event->type() == QEvent::Show || event->type() == QEvent::Hide) {
        shown_ = event->type() == QEvent::Show;
        restart();
    }
    return false;
}

void PlaybackClock::restart() {
    timer_->stop();
    origin_ = frame_;
    elapsed_.start();
    if (playing_ && shown_ && length_.frames() > 1) tick();
}

void PlaybackClock::tick() {
    const double framesPerMs = length_.fps * speed_ / 1000;
    const double position = origin_ + static_cast<double>(elapsed_.nsecsElapsed()) / 1e6 * framesPerMs;
    timer_->start(static_cast<int>(std::ceil((std::floor(position) + 1 - position) / framesPerMs)));
    const auto frame = static_cast<int>(std::fmod(position, length_.frames()));
    if (std::exchange(frame_, frame) != frame) Q_EMIT frameChanged();
}

}  // namespace reelsmith
