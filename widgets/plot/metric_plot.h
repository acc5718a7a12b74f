#pragma once

#include <QFrame>

#include "widgets/plot/plot_link.h"
#include "widgets/plot/plot_specs.h"
#include "widgets/plot/step_marks.h"

class QLabel;
class QToolButton;

namespace reelsmith {

class PlotCanvas;

/// A card with one plot and its latest values. It applies mouse and key input to its PlotLink.
class MetricPlot : public QFrame {
    Q_OBJECT
public:
    MetricPlot(const PlotSpec& spec, PlotLink* link, QWidget* parent = nullptr);

    void setTitle(const QString& title);
    void setTraces(const QList<Trace>& traces);
    void setMarks(const std::optional<StepMarks>& marks);
    void setLogarithmic(bool logarithmic);
    PlotCanvas* canvas() const { return canvas_; }

Q_SIGNALS:
    void markClicked(reelsmith::StepMarks::Mark mark);
    void logarithmicToggled(bool logarithmic);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void displayLatest();
    bool onMouse(const QMouseEvent& event);
    void onMove(const QMouseEvent& event);
    bool onWheel(const QWheelEvent& event);
    bool onKey(const QKeyEvent& event);
    double stepAt(double x) const;

    PlotLink* link_;
    PlotCanvas* canvas_;
    QLabel* title_;
    QList<QLabel*> latest_;
    QToolButton* logarithmic_;
    std::optional<double> pressedAt_;  ///< in pixels
};

}  // namespace reelsmith
