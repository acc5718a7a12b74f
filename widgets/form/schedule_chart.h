#pragma once

#include <QWidget>

#include <functional>

#include "widgets/theme/theme.h"

namespace reelsmith {

/// A small chart of a value over a run's steps, with a readout under the mouse.
class ScheduleChart : public QWidget {
    Q_OBJECT
public:
    using Curve = std::function<double(int64_t step)>;

    ScheduleChart(const QString& title, theme::Color color, QWidget* parent = nullptr);

    /// `curve` takes the steps from 1 to `steps`.
    void display(Curve curve, int64_t steps);
    int64_t steps() const { return steps_; }
    double valueAt(int64_t step) const { return curve_(step); }

    QSize sizeHint() const override { return {200, 120}; }

protected:
    void paintEvent(QPaintEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;

private:
    QRectF plotArea() const;
    /// `fraction` runs from 0 at the first step to 1 at the last.
    int64_t stepAt(double fraction) const;
    void paintLabels(QPainter& painter, double highest) const;

    QString title_;
    theme::Color color_;
    Curve curve_;
    int64_t steps_ = 0;
    std::optional<double> hoverFraction_;  ///< of the run, under the mouse
};

}  // namespace reelsmith
