#pragma once

#include <QTimer>
#include <QWidget>

#include "trainer/media/frames.h"

class QBoxLayout;
class QLabel;
class QSlider;
class QToolButton;

namespace reelsmith {

/// Loops one clip that is in memory, while it is in view.
class ClipPlayer : public QWidget {
    Q_OBJECT
public:
    explicit ClipPlayer(QWidget* parent = nullptr);

    void play(Frames frames, double fps);
    /// Shown instead of a clip.
    void showMessage(const QString& message);
    /// At the end of the row of controls.
    void addControl(QWidget* control);
    const Frames& frames() const { return frames_; }

protected:
    void paintEvent(QPaintEvent* event) override;
    void showEvent(QShowEvent* /*event*/) override { updatePlayback(); }
    void hideEvent(QHideEvent* /*event*/) override { timer_.stop(); }

private:
    void updatePlayback();
    void setPaused(bool paused);

    Frames frames_;
    QString message_;
    bool paused_ = false;
    QTimer timer_;
    QWidget* screen_;  // only reserves the area that paintEvent() draws in
    QToolButton* pause_;
    QSlider* position_;
    QLabel* counter_;
    QBoxLayout* controls_;
};

}  // namespace reelsmith
