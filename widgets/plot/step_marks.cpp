#include "widgets/plot/step_marks.h"

#include <QPainter>

#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

constexpr double hitRadius = 6;  // pixels

}  // namespace

void StepMarks::paintOne(QPainter& painter, Kind kind, QPointF center) {
    const QPolygonF shape = kind == Kind::Preview ? QPolygonF({{-3, -4}, {4, 0}, {-3, 4}})
                                                  : QPolygonF({{0, -4.5}, {4.5, 0}, {0, 4.5}, {-4.5, 0}});
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(kind == Kind::Preview ? theme::blue() : theme::green());
    painter.drawPolygon(shape.translated(center));
}

void StepMarks::paint(QPainter& painter, const StepToPixel& toPixel) const {
    for (const Kind kind : {Kind::Preview, Kind::Checkpoint}) {
        double free = 0;  // marks that would overlap show once the plot is zoomed
        for (const int64_t step : kind == Kind::Preview ? previews : checkpoints) {
            const auto x = toPixel(step);
            if (!x || *x < free) continue;
            paintOne(painter, kind, center(kind, *x));
            free = *x + 1.5 * hitRadius;
        }
    }
}

std::optional<StepMarks::Mark> StepMarks::at(QPointF point, const StepToPixel& toPixel) const {
    std::optional<Mark> nearest;
    double least = hitRadius;
    for (const Kind kind : {Kind::Preview, Kind::Checkpoint}) {
        for (const int64_t step : kind == Kind::Preview ? previews : checkpoints) {
            const auto x = toPixel(step);
            const double distance = x ? QLineF(point, center(kind, *x)).length() : hitRadius;
            if (distance >= least) continue;
            least = distance;
            nearest = {kind, step};
        }
    }
    return nearest;
}

}  // namespace reelsmith
