#pragma once

#include <qcustomplot.h>

#include "widgets/plot/plot_link.h"
#include "widgets/plot/step_marks.h"
#include "widgets/plot/trace.h"

namespace reelsmith {

/// The axes and lines of one plot. It draws only while it can be seen.
class PlotCanvas : public QCustomPlot {
    Q_OBJECT
public:
    PlotCanvas(PlotLink* link, bool fromZero);

    void setTraces(QList<Trace> traces);
    const QList<Trace>& traces() const { return traces_; }
    void setMarks(const std::optional<StepMarks>& marks);
    void setLogarithmic(bool logarithmic);

    /// The x coordinate of a step, or nullopt if it is out of view.
    std::optional<double> stepToPixel(int64_t step) const;
    std::optional<StepMarks::Mark> markAt(QPointF point) const;
    /// Shades the pixels that a drag is about to zoom to.
    void setSelection(std::optional<std::pair<double, double>> pixels);
    /// The lines of the tooltip at the cursor: the step, then each trace that has reached it.
    QList<std::pair<QColor, QString>> readout() const;

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    void applyTheme();
    void invalidate();
    void redraw(double ratio);
    void fitAxes();
    void paintTraces(QPainter& painter) const;
    void paintCursor(QPainter& painter) const;
    void paintReadout(QPainter& painter, double x) const;

    PlotLink* link_;
    bool fromZero_;
    bool stale_ = true;
    QImage cache_;
    QList<Trace> traces_;
    QList<TraceGeometry> geometries_;
    std::optional<StepMarks> marks_;
    std::optional<std::pair<double, double>> selection_;
};

}  // namespace reelsmith
