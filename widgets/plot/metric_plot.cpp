#include "widgets/plot/metric_plot.h"

#include "widgets/common/qt_text.h"
#include "widgets/plot/plot_canvas.h"
#include "widgets/plot/tickers.h"

namespace reelsmith {

MetricPlot::MetricPlot(const PlotSpec& spec, PlotLink* link, QWidget* parent)
    : QFrame(parent),
      link_(link),
      canvas_(new PlotCanvas(link, spec.fromZero)),
      title_(theme::label({}, "heading")),
      latest_{theme::label({}, "heading"), theme::label({})},
      logarithmic_(new QToolButton) {
    setObjectName(toQt(spec.name));
    canvas_->setAccessibleDescription(tr("Plus and minus zoom, the arrows move, and Home shows every step."));
    canvas_->setFocusPolicy(Qt::TabFocus);
    canvas_->installEventFilter(this);
    logarithmic_->setObjectName("logScale");
    logarithmic_->setText(tr("log"));
    logarithmic_->setProperty("role", "chip");
    logarithmic_->setCheckable(true);
    logarithmic_->setToolTip(tr("Logarithmic scale"));
    setTitle(spec.title);

    auto* header = new QHBoxLayout;
    header->setSpacing(8);
    for (QLabel* label : QList{title_} + latest_) {
        label->setMinimumWidth(1);
        header->addWidget(label);
    }
    header->addStretch();
    header->addWidget(logarithmic_);
    QBoxLayout* layout = theme::makeCard(this, header);
    header->setContentsMargins(8, 0, 3, 0);
    layout->setContentsMargins(5, 7, 5, 4);
    layout->setSpacing(2);
    layout->addWidget(canvas_, 1);

    connect(logarithmic_, &QToolButton::toggled, canvas_, &PlotCanvas::setLogarithmic);
    connect(logarithmic_, &QToolButton::clicked, this, &MetricPlot::logarithmicToggled);
    connect(link, &PlotLink::viewChanged, this, &MetricPlot::displayLatest);
    theme::onChanged(this, [this] { displayLatest(); });
}

void MetricPlot::setTitle(const QString& title) {
    if (title == title_->text()) return;
    title_->setText(title);
    canvas_->setAccessibleName(tr("Plot of %1").arg(title));
    logarithmic_->setAccessibleName(tr("Logarithmic scale for %1").arg(title));
}

void MetricPlot::setTraces(const QList<Trace>& traces) {
    canvas_->setTraces(traces);
    displayLatest();
}

void MetricPlot::setMarks(const std::optional<StepMarks>& marks) {
    canvas_->setMarks(marks);
}

void MetricPlot::setLogarithmic(bool logarithmic) {
    logarithmic_->setChecked(logarithmic);
}

void MetricPlot::displayLatest() {
    const QList<Trace>& traces = canvas_->traces();
    const bool ofOneRun =
        !traces.isEmpty() && (traces.front().label.isEmpty() || traces.front().label.startsWith("×"));
    for (qsizetype i = 0; i < latest_.size(); ++i) {
        const auto reading = ofOneRun && i < traces.size()
                                 ? nearestPoint(traces[i], INFINITY, link_->smoothing())
                                 : std::nullopt;
        latest_[i]->setText(reading ? (traces[i].label + " " + formatMetric(reading->smoothed)).trimmed()
                                    : QString());
        const QString style = reading ? "color: " + traces[i].color().name() : QString();
        if (latest_[i]->styleSheet() != style) latest_[i]->setStyleSheet(style);
    }
}

double MetricPlot::stepAt(double x) const {
    return std::clamp(canvas_->xAxis->pixelToCoord(x), link_->shown().first, link_->shown().last);
}

bool MetricPlot::eventFilter(QObject* /*watched*/, QEvent* event) {
    if (event->type() == QEvent::Leave) link_->setCursor(std::nullopt);
    if (const auto* mouse = dynamic_cast<QMouseEvent*>(event)) return onMouse(*mouse);
    if (const auto* key = dynamic_cast<QKeyEvent*>(event))
        return key->type() == QEvent::KeyPress && onKey(*key);
    const auto* wheel = dynamic_cast<QWheelEvent*>(event);
    if (wheel != nullptr) event->setAccepted(onWheel(*wheel));  // if ignored, it scrolls the board
    return wheel != nullptr;
}

bool MetricPlot::onMouse(const QMouseEvent& event) {
    const double x = event.position().x();
    if (event.type() == QEvent::MouseMove) onMove(event);
    if (event.type() == QEvent::MouseButtonPress) pressedAt_ = x;
    if (event.type() == QEvent::MouseButtonDblClick) link_->showAll();
    if (event.type() != QEvent::MouseButtonRelease || !pressedAt_) return true;

    const double from = *std::exchange(pressedAt_, std::nullopt);
    canvas_->setSelection(std::nullopt);
    if (event.button() != Qt::LeftButton) return true;
    if (std::abs(x - from) >= QApplication::startDragDistance()) {
        link_->zoomTo({stepAt(std::min(from, x)), stepAt(std::max(from, x))});
    } else if (const auto mark = canvas_->markAt(event.position())) {
        Q_EMIT markClicked(*mark);
    }
    return true;
}

void MetricPlot::onMove(const QMouseEvent& event) {
    const double x = event.position().x();
    if (pressedAt_ && event.buttons().testFlag(Qt::LeftButton)) {
        if (std::abs(x - *pressedAt_) >= QApplication::startDragDistance())
            canvas_->setSelection(std::pair(*pressedAt_, x));
    } else if (pressedAt_) {
        link_->moveBy(canvas_->xAxis->pixelToCoord(*pressedAt_) - canvas_->xAxis->pixelToCoord(x));
        pressedAt_ = x;
    }
    const auto mark = canvas_->markAt(event.position());
    canvas_->setCursor(mark ? Qt::PointingHandCursor : Qt::CrossCursor);
    canvas_->setToolTip(!mark
                            ? QString()
                            : (mark->kind == StepMarks::Kind::Preview ? tr("Open the previews of step %L1")
                                                                      : tr("Open the checkpoint of step %L1"))
                                  .arg(mark->step));
    link_->setCursor(mark ? static_cast<double>(mark->step) : std::round(stepAt(x)));
}

bool MetricPlot::onWheel(const QWheelEvent& event) {
    const QPointF notches = QPointF(event.angleDelta()) / 120;
    if (event.modifiers().testFlag(Qt::ControlModifier)) {
        link_->zoomBy(std::pow(0.8, notches.y()), stepAt(event.position().x()));
        return true;
    }
    const double sideways = event.modifiers().testFlag(Qt::ShiftModifier)   ? notches.x() + notches.y()
                            : std::abs(notches.x()) > std::abs(notches.y()) ? notches.x()
                                                                            : 0;
    if (sideways != 0) link_->moveBy(-sideways * (link_->shown().last - link_->shown().first) / 10);
    return sideways != 0;
}

bool MetricPlot::onKey(const QKeyEvent& event) {
    const auto [first, last] = link_->shown();
    switch (event.key()) {
        case Qt::Key_Plus:
        case Qt::Key_Equal: link_->zoomBy(0.5, (first + last) / 2); return true;
        case Qt::Key_Minus: link_->zoomBy(2, (first + last) / 2); return true;
        case Qt::Key_Left: link_->moveBy((first - last) / 5); return true;
        case Qt::Key_Right: link_->moveBy((last - first) / 5); return true;
        case Qt::Key_Home: link_->showAll(); return true;
        default: return false;
    }
}

}  // namespace reelsmith
