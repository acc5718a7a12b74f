#pragma once

#include <QFrame>
#include <QTimer>

#include "widgets/video/video_grid.h"

class QSlider;
class QToolButton;
class QLabel;

namespace reelsmith {

/// Loops one step's previews, with a slider over the steps that have them. While the slider is at its
/// end, it follows new previews as they arrive.
class PreviewPlayer : public QFrame {
    Q_OBJECT
public:
    explicit PreviewPlayer(QWidget* parent = nullptr);

    void setSteps(const std::vector<int64_t>& steps);
    /// The answer to stepChosen().
    void play(int64_t step, QList<Video> videos);
    void setPlaceholder(const QString& text) { grid_->setPlaceholder(text); }

Q_SIGNALS:
    /// Negative when there is none.
    void stepChosen(int64_t step);

private:
    int64_t chosenStep() const;
    void updateClock();

    std::vector<int64_t> steps_;
    VideoGrid* grid_;
    QLabel* shownStep_;
    QLabel* position_;
    QToolButton* pause_;
    QSlider* slider_;
    QTimer clock_;
};

}  // namespace reelsmith
