#pragma once

#include <QFrame>

#include "trainer/run/metrics.h"
#include "widgets/series.h"

class QBoxLayout;
class QCPItemStraightLine;
class QCustomPlot;
class QLabel;

namespace reelsmith {

/// One metric against the step: the raw values faintly, and a smoothed line over them.
class MetricPlot : public QFrame {
    Q_OBJECT
public:
    MetricPlot(std::string metric, const QString& title, QColor colour, QWidget* parent = nullptr);

    void append(const std::vector<MetricsRow>& rows);
    void clear();
    void setSmoothing(double weight);
    void setTotalSteps(int64_t steps);
    /// A dashed line at the step whose preview is playing; a negative step is none.
    void markStep(int64_t step);
    void addControl(QWidget* control);

    /// What is drawn.
    Series rawLine() const;
    Series smoothLine() const;

private:
    void redraw();

    std::string metric_;
    QBoxLayout* header_;
    QLabel* latest_;
    QCustomPlot* plot_;
    QCPItemStraightLine* mark_;
    Series series_;
    double smoothing_ = 0;
    int64_t totalSteps_ = 0;
};

}  // namespace reelsmith
