#include "widgets/plot/plot_canvas.h"

#include "widgets/plot/tickers.h"

namespace reelsmith {
namespace {

constexpr QMargins axisMargins{46, 6, 14, 18};  // fixed, so that stacked plots line up

QFont smallFont() {
    QFont font = QApplication::font();
    font.setPixelSize(11);
    return font;
}

}  // namespace

PlotCanvas::PlotCanvas(PlotLink* link, bool fromZero) : link_(link), fromZero_(fromZero) {
    setMinimumSize(180, 70);
    setAttribute(Qt::WA_OpaquePaintEvent);
    axisRect()->setAutoMargins(QCP::msNone);
    axisRect()->setMargins(axisMargins);
    xAxis->setTicker(stepTicker());
    for (QCPAxis* axis : {xAxis, yAxis}) {
        axis->setTickLabelFont(smallFont());
        axis->setBasePen(Qt::NoPen);
        axis->setTickPen(Qt::NoPen);
        axis->setSubTicks(false);
        axis->setNumberFormat("g");  // no superscripts, as in the readout
    }
    setLogarithmic(false);
    theme::onChanged(this, [this] { applyTheme(); });
    connect(link, &PlotLink::viewChanged, this, &PlotCanvas::invalidate);
    connect(link, &PlotLink::cursorMoved, this, qOverload<>(&QWidget::update));
}

void PlotCanvas::applyTheme() {
    for (QCPAxis* axis : {xAxis, yAxis}) {
        axis->setTickLabelColor(theme::muted());
        axis->grid()->setPen(QPen(theme::line(150), 0));
        axis->grid()->setZeroLinePen(QPen(theme::line(), 0));
    }
    invalidate();
}

void PlotCanvas::setTraces(QList<Trace> traces) {
    traces_ = std::move(traces);
    invalidate();
}

void PlotCanvas::setMarks(const std::optional<StepMarks>& marks) {
    if (std::exchange(marks_, marks) == marks) return;
    axisRect()->setMargins(axisMargins + QMargins(0, marks ? StepMarks::height - 4 : 0, 0, 0));
    invalidate();
}

void PlotCanvas::setLogarithmic(bool logarithmic) {
    yAxis->setScaleType(logarithmic ? QCPAxis::stLogarithmic : QCPAxis::stLinear);
    yAxis->setTicker(valueTicker(logarithmic));
    invalidate();
}

void PlotCanvas::setSelection(std::optional<std::pair<double, double>> pixels) {
    selection_ = pixels;
    update();
}

void PlotCanvas::invalidate() {
    stale_ = true;
    update();
}

void PlotCanvas::resizeEvent(QResizeEvent* /*event*/) {
    invalidate();
}

std::optional<double> PlotCanvas::stepToPixel(int64_t step) const {
    const auto key = static_cast<double>(step);
    return xAxis->range().contains(key) ? std::optional(xAxis->coordToPixel(key)) : std::nullopt;
}

std::optional<StepMarks::Mark> PlotCanvas::markAt(QPointF point) const {
    return marks_ ? marks_->at(point, [this](int64_t step) { return stepToPixel(step); }) : std::nullopt;
}

void PlotCanvas::fitAxes() {
    const auto [first, last] = link_->shown();
    const bool logarithmic = yAxis->scaleType() == QCPAxis::stLogarithmic;
    const QSize available = rect().marginsRemoved(axisRect()->margins()).size();
    MetricSummary all;
    geometries_.clear();
    for (const Trace& trace : std::as_const(traces_)) {
        geometries_ << traceGeometry(trace, {first, last, std::max(available.width(), 1), logarithmic},
                                     link_->smoothing());
        all.add(geometries_.back().extent);
    }
    xAxis->setRange(first, last);
    xAxis->ticker()->setTickCount(std::clamp(available.width() / 90, 2, 8));
    yAxis->ticker()->setTickCount(std::clamp(available.height() / 36, 2, 6));
    const bool empty = all.count == 0 || (logarithmic && all.max <= 0);
    yAxis->setTickLabels(!empty);
    if (empty) return yAxis->setRange(1, 10);
    if (logarithmic) return yAxis->setRange(all.minPositive / 1.1, all.max * 1.1);
    const double least = fromZero_ || all.min < all.max / 4 ? std::min(0.0F, all.min) : all.min;
    const double spare = all.max > least ? (all.max - least) / 20 : (least == 0 ? 1 : std::abs(least) / 10);
    yAxis->setRange(least == 0 ? 0 : least - spare, all.max + spare);
}

void PlotCanvas::paintTraces(QPainter& painter) const {
    if (marks_) marks_->paint(painter, [this](int64_t step) { return stepToPixel(step); });
    const QRect area = axisRect()->rect();
    painter.setClipRect(area.adjusted(-3, -3, 3, 3));
    const auto toPixels = [&](QPointF point) {
        return QPointF(xAxis->coordToPixel(point.x()), std::clamp(yAxis->coordToPixel(point.y()), -1e4, 1e4));
    };
    painter.setRenderHint(QPainter::Antialiasing, false);
    if (const auto x = marks_ ? stepToPixel(marks_->playing) : std::nullopt) {
        painter.setPen(QPen(theme::blue(), 0, Qt::DashLine));
        painter.drawLine(QLineF(*x, area.top(), *x, area.bottom()));
    }
    for (qsizetype i = 0; i < geometries_.size(); ++i) {
        const QColor pale = traces_[i].color(traces_.size() > 2 ? 45 : 75);
        painter.setPen(QPen(pale, 0));
        for (const QLineF& part : geometries_[i].raw) {
            const QLineF line(toPixels(part.p1()), toPixels(part.p2()));
            painter.setRenderHint(QPainter::Antialiasing, line.dx() != 0);
            painter.drawLine(line);
        }
    }
    painter.setRenderHint(QPainter::Antialiasing);
    for (qsizetype i = 0; i < geometries_.size(); ++i) {
        QList<QPointF> points = geometries_[i].line;
        for (QPointF& point : points) point = toPixels(point);
        const bool dots = traces_[i].style == Trace::Style::Dots;
        const bool zigzags =
            link_->smoothing() < 4 && points.size() > area.width() * 2 / 3;  // a blot, if wide
        // As one path, Qt would stroke a wide line hundreds of times more slowly.
        painter.setPen(QPen(traces_[i].color(), dots || zigzags ? 1 : 1.6, Qt::SolidLine, Qt::SquareCap));
        for (qsizetype next = 1; next < points.size(); ++next)
            painter.drawLine(points[next - 1], points[next]);
        if (points.size() > area.width() / 8 || (!dots && points.size() > 1)) continue;
        painter.setPen(Qt::NoPen);
        painter.setBrush(traces_[i].color());
        for (const QPointF& point : std::as_const(points)) painter.drawEllipse(point, 2.5, 2.5);
    }
}

QList<std::pair<QColor, QString>> PlotCanvas::readout() const {
    if (!link_->cursor()) return {};
    const int64_t step = std::llround(*link_->cursor());
    QList<std::pair<QColor, QString>> lines{{theme::text(), tr("Step %L1").arg(step)}};
    for (const Trace& trace : traces_) {
        const auto reading = nearestPoint(trace, static_cast<double>(step), link_->smoothing());
        if (!reading || step > trace.table->steps().back()) continue;
        // The runs are named once. On every plot, their names would cover the lines.
        QString text =
            trace.label.mid(underMouse() ? 0 : trace.run.size()) + "  " + formatMetric(reading->value, 4);
        if (reading->smoothed != reading->value)
            text += tr(", smoothed %1").arg(formatMetric(reading->smoothed, 4));
        if (reading->step != step) text += tr(" at %L1").arg(reading->step);
        lines.emplace_back(trace.color(), text.trimmed());
    }
    return lines;
}

void PlotCanvas::paintReadout(QPainter& painter, double x) const {
    const auto lines = readout().mid(underMouse() ? 0 : 1);  // the step is named once
    if (lines.isEmpty()) return;
    painter.setFont(smallFont());
    const QFontMetrics metrics = painter.fontMetrics();
    int maxWidth = 0;
    for (const auto& line : lines) maxWidth = std::max(maxWidth, metrics.horizontalAdvance(line.second));
    QRectF box(0, axisRect()->top(), std::min(maxWidth + 14, width() - 2),
               static_cast<double>(lines.size() * metrics.height() + 8));
    box.moveLeft(x + 10 + box.width() < width() ? x + 10 : std::max(1.0, x - 10 - box.width()));
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(theme::line());
    painter.setBrush(theme::window(235));
    painter.drawRoundedRect(box, 5, 5);
    for (QPointF at = box.topLeft() + QPointF(7, 4 + metrics.ascent()); const auto& [color, text] : lines) {
        painter.setPen(color);
        painter.drawText(at, metrics.elidedText(text, Qt::ElideMiddle, qRound(box.width()) - 12));
        at.ry() += metrics.height();
    }
}

void PlotCanvas::paintCursor(QPainter& painter) const {
    const QRect area = axisRect()->rect();
    if (hasFocus()) {
        painter.setPen(theme::muted());
        painter.drawRect(rect().adjusted(0, 0, -1, -1));
    }
    if (selection_) {
        painter.fillRect(
            QRectF(QPointF(selection_->first, area.top()), QPointF(selection_->second, area.bottom())),
            theme::accent(45));
    }
    const auto x = link_->cursor() ? stepToPixel(std::llround(*link_->cursor())) : std::nullopt;
    if (!x) return;
    painter.setPen(QPen(theme::muted(), 0));
    painter.drawLine(QLineF(*x, area.top(), *x, area.bottom()));
    if (!selection_) paintReadout(painter, *x);
}

void PlotCanvas::redraw(double ratio) {
    if (cache_.size() != size() * ratio) cache_ = QImage(size() * ratio, QImage::Format_RGB32);
    cache_.setDevicePixelRatio(ratio);
    cache_.fill(theme::panel());
    setBufferDevicePixelRatio(ratio);
    setViewport(rect());
    fitAxes();
    QCPPainter painter(&cache_);
    draw(&painter);
    paintTraces(painter);
}

// The plot is cached as an image, so that moving the cursor costs only a copy.
void PlotCanvas::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    const double ratio = painter.deviceTransform().m11();  // the screen's, or that of an exported image
    if (std::exchange(stale_, false) || cache_.size() != size() * ratio) redraw(ratio);
    painter.drawImage(0, 0, cache_);
    paintCursor(painter);
}

}  // namespace reelsmith
