#pragma once

#include <QFrame>

#include "trainer/run/metrics.h"
#include "widgets/plot/series.h"

class QBoxLayout;
class QCPItemStraightLine;
class QCPGraph;
class QCustomPlot;
class QLabel;

namespace reelsmith {

/// One metric against the step: the raw values faintly, and a smoothed line over them.
class MetricPlot : public QFrame {
    Q_OBJECT
public:
    MetricPlot(std::string metric, const QString& title, QColor colour, QWidget* parent = nullptr);

    /// Draws a second, occasional metric as dots on the same axes.
    void addCompanion(std::string metric, const QString& name, QColor colour);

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

    struct Companion {
        std::string metric;
        QString name;
        QCPGraph* graph;
        QLabel* latest;
    };

    std::string metric_;
    std::optional<Companion> companion_;
    QBoxLayout* header_;
    QLabel* latest_;
    QCustomPlot* plot_;
    QCPItemStraightLine* mark_;
    Series series_;
    double smoothing_ = 0;
    int64_t totalSteps_ = 0;
};

}  // namespace reelsmith
