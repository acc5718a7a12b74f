#include "widgets/plot/metric_plot.h"

#include <QBoxLayout>
#include <QLabel>
#include <qcustomplot.h>

#include <cmath>

#include "widgets/theme.h"

namespace reelsmith {
namespace {

// Qt strokes a line wider than one pixel hundreds of times more slowly, so that one is kept short.
constexpr qsizetype mostWidePoints = 300;

QColor withAlpha(QColor colour, int alpha) {
    colour.setAlpha(alpha);
    return colour;
}

void styleAxis(QCPAxis* axis, int ticks) {
    QFont font = QApplication::font();
    font.setPixelSize(11);
    axis->setTickLabelFont(font);
    axis->setTickLabelColor(theme::muted());
    axis->setBasePen(Qt::NoPen);
    axis->setTickPen(Qt::NoPen);
    axis->setSubTicks(false);
    axis->grid()->setPen(QPen(withAlpha(theme::line(), 150), 0));
    axis->grid()->setZeroLinePen(QPen(theme::line(), 0));
    axis->ticker()->setTickCount(ticks);
    axis->setNumberFormat("g");
}

Series drawn(const QCPGraph* graph) {
    Series series;
    for (const QCPGraphData& point : *graph->data()) {
        series.steps << point.key;
        series.values << point.value;
    }
    return series;
}

}  // namespace

MetricPlot::MetricPlot(std::string metric, const QString& title, QColor colour, QWidget* parent)
    : QFrame(parent),
      metric_(std::move(metric)),
      header_(new QHBoxLayout),
      latest_(theme::label({}, "heading")),
      plot_(new QCustomPlot),
      mark_(new QCPItemStraightLine(plot_)) {
    setObjectName(metric_.c_str());
    setAccessibleName(title);
    latest_->setStyleSheet("color: " + colour.name());
    header_->setSpacing(10);
    header_->addWidget(theme::label(title, "heading"));
    header_->addWidget(latest_);
    header_->addStretch();
    theme::makeCard(this, header_)->addWidget(plot_, 1);

    plot_->setMinimumSize(220, 64);
    plot_->setLocale(QLocale::c());
    plot_->setBackground(theme::panel());
    plot_->axisRect()->setAutoMargins(QCP::msNone);
    plot_->axisRect()->setMargins({52, 7, 16, 20});  // fixed, so that stacked plots line up
    plot_->xAxis->setTicker(QSharedPointer<QCPAxisTickerFixed>::create());
    plot_->xAxis->ticker().staticCast<QCPAxisTickerFixed>()->setScaleStrategy(
        QCPAxisTickerFixed::ssMultiples);
    styleAxis(plot_->xAxis, 5);
    styleAxis(plot_->yAxis, 3);
    plot_->xAxis->setNumberPrecision(9);
    plot_->yAxis->setNumberPrecision(3);
    plot_->addGraph()->setPen(QPen(withAlpha(colour, 80), 0));
    plot_->addGraph()->setPen(QPen(colour, 2));
    mark_->setPen(QPen(theme::muted(), 0, Qt::DashLine));
    markStep(-1);
    redraw();
}

void MetricPlot::addCompanion(std::string metric, const QString& name, QColor colour) {
    companion_ = {std::move(metric), name, plot_->addGraph(), theme::label({})};
    companion_->graph->setPen(QPen(colour, 0));
    companion_->graph->setScatterStyle(QCPScatterStyle(QCPScatterStyle::ssDisc, 5));
    companion_->latest->setObjectName(companion_->metric.c_str());
    companion_->latest->setStyleSheet("color: " + colour.name());
    header_->insertWidget(header_->indexOf(latest_) + 1, companion_->latest);
}

void MetricPlot::append(const std::vector<MetricsRow>& rows) {
    for (const MetricsRow& row : rows) {
        if (companion_ && std::isfinite(row[companion_->metric])) {
            companion_->graph->addData(static_cast<double>(row.step), row[companion_->metric]);
        }
        const double value = row[metric_];
        if (!std::isfinite(value)) continue;
        series_.steps << static_cast<double>(row.step);
        series_.values << value;
        plot_->graph(0)->addData(series_.steps.back(), value);
    }
    redraw();
}

void MetricPlot::clear() {
    series_ = {};
    plot_->graph(0)->data()->clear();
    if (companion_) companion_->graph->data()->clear();
    redraw();
}

void MetricPlot::setSmoothing(double weight) {
    smoothing_ = weight;
    redraw();
}

void MetricPlot::setTotalSteps(int64_t steps) {
    if (std::exchange(totalSteps_, steps) != steps) redraw();
}

void MetricPlot::markStep(int64_t step) {
    mark_->setVisible(step >= 0);
    mark_->point1->setCoords(static_cast<double>(step), 0);
    mark_->point2->setCoords(static_cast<double>(step), 1);
    plot_->replot(QCustomPlot::rpQueuedReplot);
}

void MetricPlot::addControl(QWidget* control) {
    header_->addWidget(control);
}

Series MetricPlot::rawLine() const {
    return drawn(plot_->graph(0));
}

Series MetricPlot::smoothLine() const {
    return drawn(plot_->graph(1));
}

void MetricPlot::redraw() {
    const Series line = thinned(smoothed(series_, smoothing_), mostWidePoints);
    plot_->graph(1)->setData(line.steps, line.values, true);
    const bool empty = line.steps.isEmpty();
    latest_->setText(empty ? QString() : QString::number(line.values.back(), 'g', 3));
    plot_->yAxis->setTickLabels(!empty);

    // The axis runs a little ahead of the data, so that the first steps of a long run are not a sliver.
    const double reached = empty ? 0 : line.steps.back();
    const double ahead = std::min(static_cast<double>(totalSteps_), std::max(500.0, 1.25 * reached));
    plot_->xAxis->setRange(0, std::max({reached, ahead, 1.0}));
    double top = empty ? 0 : *std::ranges::max_element(series_.values);
    const double bottom = empty ? 0 : std::min(0.0, *std::ranges::min_element(series_.values));
    if (companion_) {
        const QList<double> values = drawn(companion_->graph).values;
        companion_->latest->setText(
            values.isEmpty() ? QString() : companion_->name + " " + QString::number(values.back(), 'g', 3));
        for (const double value : values) top = std::max(top, value);
    }
    plot_->yAxis->setRange(bottom, top > bottom ? top + (top - bottom) * 0.05 : bottom + 1);
    plot_->replot(QCustomPlot::rpQueuedReplot);
}

}  // namespace reelsmith
