#pragma once

#include <QFrame>

#include "widgets/video/video_grid.h"

class QSlider;
class QToolButton;
class QLabel;

namespace reelsmith {

/// A card around a grid of one step's previews, with a slider over the steps that have them. While the
/// slider is at its end, it follows new previews as they arrive.
class PreviewPlayer : public QFrame {
    Q_OBJECT
public:
    explicit PreviewPlayer(VideoGrid* grid = new VideoGrid, QWidget* parent = nullptr);

    void setSteps(const std::vector<int64_t>& steps);
    /// Moves the slider to `step`, or to the next that has previews.
    void setCurrentStep(int64_t step);
    /// Negative when there is none.
    int64_t currentStep() const;
    /// Labels the step whose videos the grid has loaded, in response to currentStepChanged().
    void setShownStep(int64_t step);
    void setPlaceholder(const QString& text) { grid_->setPlaceholder(text); }

Q_SIGNALS:
    /// Negative when there is none.
    void currentStepChanged(int64_t step);
    void reviewRequested(int64_t step);

protected:
    VideoGrid* grid() const { return grid_; }

private:
    void displayClock();

    std::vector<int64_t> steps_;
    VideoGrid* grid_;
    QLabel* shownStep_;
    QLabel* position_;
    QToolButton* review_;
    QToolButton* pause_;
    QSlider* slider_;
};

}  // namespace reelsmith
