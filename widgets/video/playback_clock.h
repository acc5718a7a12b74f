#pragma once

#include <QElapsedTimer>
#include <QTimer>

#include "widgets/video/video.h"

namespace reelsmith {

/// The position of videos that loop together. It is computed from the elapsed time, so a late frame does not
/// delay the next. Its timer runs only while it is playing and its viewer is shown.
class PlaybackClock : public QObject {
    Q_OBJECT
public:
    explicit PlaybackClock(QWidget* viewer);

    const PlaybackLength& length() const { return length_; }
    /// Keeps the position, if it is within `length`.
    void setLength(const PlaybackLength& length);

    /// These change only with frameChanged(), so that one paint event shows one moment.
    int frame() const { return frame_; }
    double seconds() const { return length_.timeAt(frame_); }
    /// Wraps around at both ends.
    void seek(int frame);

    bool isPlaying() const { return playing_; }
    void setPlaying(bool playing);
    void setSpeed(double speed);

Q_SIGNALS:
    void frameChanged();
    /// length() or isPlaying() has changed.
    void stateChanged();

protected:
    bool eventFilter(QObject* viewer, QEvent* event) override;

private:
    void restart();
    void tick();

    PlaybackLength length_;
    int frame_ = 0;
    int origin_ = 0;  ///< the frame at which `elapsed_` started
    double speed_ = 1;
    bool playing_ = true;
    bool shown_;
    QElapsedTimer elapsed_;
    QTimer* timer_;
};

}  // namespace reelsmith
