#include "widgets/video/step_grid.h"

#include <QKeyEvent>
#include <QScrollBar>

#include <algorithm>
#include <cmath>

#include "widgets/video/transport_bar.h"

namespace reelsmith {
namespace {

constexpr int minCellWidth = 64;
constexpr int minFittedSide = 100;
constexpr int maxCellWidth = 2048;

/// Scrolls the least that brings `length` pixels from `start` into view.
void scrollTo(QScrollBar* bar, int start, int length) {
    bar->setValue(std::min(start, std::max(bar->value(), start + length - bar->pageStep())));
}

}  // namespace

StepGrid::StepGrid(const PlaybackClock* clock, QWidget* parent) : QAbstractScrollArea(parent), clock_(clock) {
    setFrameShape(QFrame::NoFrame);
    setAccessibleName(tr("Previews by step"));
    viewport()->setAttribute(Qt::WA_OpaquePaintEvent);
    connect(clock, &PlaybackClock::frameChanged, this, [this] { viewport()->update(body()); });
}

void StepGrid::setHeaders(const QStringList& prompts, const std::vector<int64_t>& steps, QSize videoSize) {
    QScrollBar* bar = horizontalScrollBar();
    const bool following = bar->value() == bar->maximum();
    prompts_ = prompts;
    steps_ = steps;
    videoSize_ = videoSize.expandedTo({1, 1});
    videos_.clear();
    updateLayout();
    if (following) bar->setValue(bar->maximum());
}

void StepGrid::setCheckpoints(const std::vector<int64_t>& steps) {
    checkpoints_ = steps;
    viewport()->update();
}

void StepGrid::setVideos(QHash<QPoint, Video> videos) {
    videos_ = std::move(videos);
    viewport()->update(body());
}

QRect StepGrid::body() const {
    return viewport()->rect().adjusted(promptWidth, stepHeight, 0, 0);
}

QRect StepGrid::allCells() const {
    return {0, 0, static_cast<int>(steps_.size()), static_cast<int>(prompts_.size())};
}

QPoint StepGrid::cellAt(QPoint point) const {
    point += QPoint(horizontalScrollBar()->value(), verticalScrollBar()->value()) - body().topLeft();
    return {point.x() / pitch().width(), point.y() / pitch().height()};
}

QRect StepGrid::cellsInView() const {
    if (body().isEmpty() || allCells().isEmpty()) return {};
    return QRect(cellAt(body().topLeft()), cellAt(body().bottomRight())) & allCells();
}

QRect StepGrid::videoRect(QPoint cell) const {
    const QPoint corner(cell.x() * pitch().width() - horizontalScrollBar()->value(),
                        cell.y() * pitch().height() - verticalScrollBar()->value());
    return {body().topLeft() + corner + QPoint(gap / 2, gap / 2), cell_};
}

int StepGrid::fittingWidth() const {
    // Assumes both scroll bars, so that showing or hiding them cannot change the result.
    const int bar = verticalScrollBar()->sizeHint().width();
    const QSize available = size() - QSize(promptWidth + bar, stepHeight + bar);
    const int across = available.width() / std::max(1, allCells().width()) - gap;
    const int down = available.height() / std::clamp(allCells().height(), 1, 3) - gap;
    const auto widthFor = [this](int height) { return height * videoSize_.width() / videoSize_.height(); };
    return std::max({minFittedSide, widthFor(minFittedSide), std::min(across, widthFor(down))});
}

void StepGrid::updateLayout() {
    const int width = chosenWidth_ > 0 ? chosenWidth_ : fittingWidth();
    cell_ = {width, (width * videoSize_.height() + videoSize_.width() - 1) / videoSize_.width()};
    const auto setUp = [](QScrollBar* bar, int content, int available) {
        bar->setPageStep(std::max(1, available));
        bar->setSingleStep(24);
        bar->setRange(0, std::max(0, content - available));
    };
    setUp(horizontalScrollBar(), allCells().width() * pitch().width(), body().width());
    setUp(verticalScrollBar(), allCells().height() * pitch().height(), body().height());
    scrollContentsBy(0, 0);
}

void StepGrid::resizeEvent(QResizeEvent* /*event*/) {
    const bool wasInView = cellsInView().contains(selected_);
    QScrollBar* bar = horizontalScrollBar();
    const bool following = bar->maximum() > 0 && bar->value() == bar->maximum();
    updateLayout();
    if (following) bar->setValue(bar->maximum());
    if (wasInView) reveal(selected_);
}

void StepGrid::scrollContentsBy(int /*dx*/, int /*dy*/) {
    viewport()->update();
    Q_EMIT viewChanged();
}

void StepGrid::select(QPoint cell) {
    selected_ = {std::max(0, std::min(cell.x(), allCells().right())),
                 std::max(0, std::min(cell.y(), allCells().bottom()))};
    viewport()->update();
    Q_EMIT selectionChanged();
}

void StepGrid::reveal(QPoint cell) {
    scrollTo(horizontalScrollBar(), cell.x() * pitch().width(), pitch().width());
    scrollTo(verticalScrollBar(), cell.y() * pitch().height(), pitch().height());
}

void StepGrid::resizeCells(int width) {
    const QPoint anchor = cellsInView().contains(selected_) ? selected_ : cellsInView().center();
    const QPoint before = videoRect(anchor).center();
    chosenWidth_ = width;
    updateLayout();
    const QPoint drift = videoRect(anchor).center() - before;
    horizontalScrollBar()->setValue(horizontalScrollBar()->value() + drift.x());
    verticalScrollBar()->setValue(verticalScrollBar()->value() + drift.y());
    reveal(anchor);
}

void StepGrid::zoomBy(double factor) {
    resizeCells(std::clamp(qRound(cell_.width() * factor), minCellWidth, maxCellWidth));
}

void StepGrid::fit() {
    resizeCells(0);
}

void StepGrid::mousePressEvent(QMouseEvent* event) {
    // A header changes only the column, or only the row.
    const QPoint under = cellAt(event->pos());
    const QPoint cell(event->pos().x() < promptWidth ? selected_.x() : under.x(),
                      event->pos().y() < stepHeight ? selected_.y() : under.y());
    if (allCells().contains(cell)) select(cell);
}

void StepGrid::mouseDoubleClickEvent(QMouseEvent* event) {
    mousePressEvent(event);
    if (videoRect(selected_).intersected(body()).contains(event->pos())) Q_EMIT activated();
}

void StepGrid::keyPressEvent(QKeyEvent* event) {
    const int page = std::max(1, body().height() / pitch().height());
    const int far = allCells().width();
    const QHash<int, QPoint> moves{{Qt::Key_Left, {-1, 0}},      {Qt::Key_Right, {1, 0}},
                                   {Qt::Key_Up, {0, -1}},        {Qt::Key_Down, {0, 1}},
                                   {Qt::Key_Home, {-far, 0}},    {Qt::Key_End, {far, 0}},
                                   {Qt::Key_PageUp, {0, -page}}, {Qt::Key_PageDown, {0, page}}};
    if (moves.contains(event->key())) {
        select(selected_ + moves[event->key()]);
        reveal(selected_);
    } else if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) {
        Q_EMIT activated();
    } else {
        event->ignore();
    }
}

void StepGrid::wheelEvent(QWheelEvent* event) {
    const int turn = event->angleDelta().y();
    if (event->modifiers().testFlag(Qt::ControlModifier)) return zoomBy(std::pow(zoomStep, turn / 120.0));
    if (turn != 0 && (event->modifiers().testFlag(Qt::ShiftModifier) || verticalScrollBar()->maximum() == 0))
        return horizontalScrollBar()->setValue(horizontalScrollBar()->value() - turn);
    QAbstractScrollArea::wheelEvent(event);
}

}  // namespace reelsmith
