#include "widgets/form/schedule_chart.h"

#include <QMouseEvent>
#include <QPainter>

#include <cmath>

#include "trainer/base/text/strings.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {
namespace {

constexpr int samples = 1000;

QString shortNumber(double value) {
    return QString::number(value, 'g', 3);
}

}  // namespace

ScheduleChart::ScheduleChart(const QString& title, theme::Color color, QWidget* parent)
    : QWidget(parent), title_(title), color_(color) {
    setAccessibleName(title);
    setMouseTracking(true);
    setMinimumSize(120, 80);
}

void ScheduleChart::display(Curve curve, int64_t steps) {
    curve_ = std::move(curve);
    steps_ = steps;
    setAccessibleDescription(
        tr("%1 at the first step and %2 at step %3")
            .arg(shortNumber(curve_(1)), shortNumber(curve_(steps)), QString::number(steps)));
    update();
}

QRectF ScheduleChart::plotArea() const {
    return QRectF(rect()).adjusted(3, 30, -3, -18);
}

int64_t ScheduleChart::stepAt(double fraction) const {
    return 1 + std::llround(fraction * static_cast<double>(steps_ - 1));
}

void ScheduleChart::paintEvent(QPaintEvent* /*event*/) {
    if (!curve_) return;
    QPolygonF line;  // (fraction of the run, value), until it is mapped to pixels
    double highest = 0;
    const int64_t count = std::clamp<int64_t>(steps_ - 1, 1, samples);
    for (int64_t i = 0; i <= count; ++i) {
        const double fraction = static_cast<double>(i) / static_cast<double>(count);
        line << QPointF(fraction, curve_(stepAt(fraction)));
        highest = std::max(highest, line.back().y());
    }
    const QRectF area = plotArea();
    const auto toPixels = [&](QPointF point) {
        return QPointF(area.left() + point.x() * area.width(),
                       area.bottom() - (highest > 0 ? point.y() / highest : 0) * area.height());
    };
    for (QPointF& point : line) point = toPixels(point);

    QPainter painter(this);
    painter.setPen(theme::line());
    painter.drawLine(area.bottomLeft(), area.bottomRight());
    painter.setRenderHint(QPainter::Antialiasing);
    QLinearGradient fade(area.topLeft(), area.bottomLeft());
    fade.setStops({{0, color_(70)}, {1, color_(8)}});
    painter.setPen(Qt::NoPen);
    painter.setBrush(fade);
    painter.drawPolygon(QPolygonF(line) << area.bottomRight() << area.bottomLeft());
    painter.setPen(QPen(color_(), 1.5));
    for (qsizetype i = 1; i < line.size(); ++i)
        painter.drawLine(line[i - 1], line[i]);  // a jagged polyline is slow
    painter.setBrush(color_());
    if (hoverFraction_)
        painter.drawEllipse(toPixels({*hoverFraction_, curve_(stepAt(*hoverFraction_))}), 2.5, 2.5);
    paintLabels(painter, highest);
}

void ScheduleChart::paintLabels(QPainter& painter, double highest) const {
    const QRectF whole = QRectF(rect()).adjusted(2, 1, -2, 0);
    QFont labelFont = font();
    labelFont.setWeight(QFont::DemiBold);
    painter.setFont(labelFont);
    painter.setPen(theme::text());
    painter.drawText(whole, Qt::AlignLeft | Qt::AlignTop, title_);

    labelFont = font();
    labelFont.setPixelSize(11);
    painter.setFont(labelFont);
    const int64_t step = hoverFraction_ ? stepAt(*hoverFraction_) : steps_;
    painter.setPen(color_());
    painter.drawText(whole.adjusted(0, 2, 0, 0), Qt::AlignRight | Qt::AlignTop,
                     tr("peak %1").arg(shortNumber(highest)));
    painter.setPen(hoverFraction_ ? theme::text() : theme::muted());
    painter.drawText(whole, Qt::AlignRight | Qt::AlignBottom,
                     tr("%1 at step %2").arg(shortNumber(curve_(step)), toQt(formatCount(step))));
}

void ScheduleChart::mouseMoveEvent(QMouseEvent* event) {
    hoverFraction_ = std::clamp((event->position().x() - plotArea().left()) / plotArea().width(), 0.0, 1.0);
    update();
}

void ScheduleChart::leaveEvent(QEvent* /*event*/) {
    hoverFraction_.reset();
    update();
}

}  // namespace reelsmith
