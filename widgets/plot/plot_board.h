#pragma once

#include <QWidget>

#include "widgets/plot/metric_plot.h"

class QBoxLayout;
class QGridLayout;
class QScrollArea;
class QSlider;

namespace reelsmith {

/// A linked plot for every metric of some runs, under a row of controls.
class PlotBoard : public QWidget {
    Q_OBJECT
public:
    explicit PlotBoard(QWidget* parent = nullptr);

    /// Call it again when their tables have grown.
    void setRuns(const QList<PlottedRun>& runs);
    void setMarks(const StepMarks& marks);
    PlotLink* link() const { return link_; }
    /// Renders every plot, visible or not, below the names of the runs.
    QImage toImage();

    /// The smoothing and the scales.
    QVariantMap saveState() const;
    void restoreState(const QVariantMap& state);

Q_SIGNALS:
    void markClicked(reelsmith::StepMarks::Mark mark);
    void stateChanged();
    void pngRequested();
    void csvRequested();

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    QBoxLayout* makeControls();
    MetricPlot* makePlot(const PlotSpec& spec);
    void updateLayout();
    void updateMarks();

    PlotLink* link_;
    QSlider* smoothing_;
    QWidget* markKey_;
    QWidget* export_ = nullptr;
    QScrollArea* scroll_;
    QGridLayout* grid_;
    QList<PlottedRun> runs_;
    QList<MetricPlot*> plots_;
    int mainPlots_ = 1;  ///< how many of the first share the top row
    std::optional<StepMarks> marks_;
    QStringList logarithmic_;
};

}  // namespace reelsmith
