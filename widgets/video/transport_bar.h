#pragma once

#include <QWidget>

#include "widgets/video/playback_clock.h"

class QComboBox;
class QLabel;
class QSlider;
class QToolButton;

namespace reelsmith {

/// What one press of a zoom button, or one notch of the wheel, multiplies the size by.
inline constexpr double zoomStep = 1.25;

/// The controls of a clock, and those of the zoom of whatever it drives.
class TransportBar : public QWidget {
    Q_OBJECT
public:
    explicit TransportBar(PlaybackClock* clock, QWidget* parent = nullptr);

    /// 1 is the size in the file.
    void displayZoom(double zoom);
    /// Handles the shortcuts that the tool tips name. False for any other key.
    bool handleKey(int key);

Q_SIGNALS:
    void zoomRequested(double factor);
    void fitRequested();

private:
    QToolButton* addButton(QToolButton* button, const QString& keyName, const QList<int>& keys);
    void addSpeeds();
    void pauseAt(int frame);
    void display();

    PlaybackClock* clock_;
    QToolButton* play_ = nullptr;
    QSlider* scrub_;
    QLabel* position_;
    QComboBox* speed_;
    QLabel* zoom_;
    QHash<int, QToolButton*> keys_;
};

}  // namespace reelsmith
