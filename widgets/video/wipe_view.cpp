#include "widgets/video/wipe_view.h"

#include <QMouseEvent>
#include <QPainter>

#include <algorithm>
#include <cmath>

#include "widgets/theme/theme.h"
#include "widgets/video/transport_bar.h"

namespace reelsmith {
namespace {

constexpr int handleRadius = 13;
constexpr double maxMagnification = 12;

// These are drawn over the videos, so they do not depend on the theme.
constexpr QColor foreground(255, 255, 255);
constexpr QColor shadow(0, 0, 0, 170);

}  // namespace

WipeView::WipeView(const PlaybackClock* clock, QWidget* parent) : QWidget(parent), clock_(clock) {
    setMinimumSize(260, 160);
    setMouseTracking(true);
    setFocusPolicy(Qt::StrongFocus);
    setAttribute(Qt::WA_OpaquePaintEvent);
    setAccessibleName(tr("Wipe between two videos"));
    setAccessibleDescription(
        tr("Left and Right move the divider. With Shift, the arrow keys move the picture."));
    connect(clock, &PlaybackClock::frameChanged, this, [this] { update(visibleRect()); });
}

void WipeView::setVideos(const Video& left, const Video& right) {
    videos_ = {left, right};
    update();
}

void WipeView::setVideoSize(QSize videoSize) {
    videoSize_ = videoSize.expandedTo({1, 1});
    panTo(pan_);
}

QRect WipeView::videoRect() const {
    QRectF result({}, fitted(videoSize_, rect()).size() * magnification_);
    result.moveCenter(QRectF(rect()).center() + pan_);
    return {result.topLeft().toPoint(), result.size().toSize()};
}

QSize WipeView::decodeSize() const {
    return magnification_ > 1 ? QSize() : videoRect().size() * devicePixelRatio();
}

int WipeView::dividerX() const {
    return visibleRect().left() + qRound(divider_ * visibleRect().width());
}

void WipeView::moveDivider(double fraction) {
    divider_ = std::clamp(fraction, 0.0, 1.0);
    update();
}

void WipeView::panTo(QPointF pan) {
    const QSizeF slack = QSizeF(videoRect().size() - size()).expandedTo({0, 0}) / 2;
    pan_ = {std::clamp(pan.x(), -slack.width(), slack.width()),
            std::clamp(pan.y(), -slack.height(), slack.height())};
    update();
}

void WipeView::zoomAt(double factor, QPointF anchor) {
    const double before = magnification_;
    magnification_ = before * factor < 1.001 ? 1 : std::min(before * factor, maxMagnification);
    const QPointF offset = anchor - QRectF(rect()).center();
    panTo(offset + (pan_ - offset) * magnification_ / before);
    Q_EMIT viewChanged();
}

void WipeView::fit() {
    zoomBy(0);
}

void WipeView::resizeEvent(QResizeEvent* /*event*/) {
    zoomBy(1);
}

void WipeView::paintEvent(QPaintEvent* event) {
    QPainter painter(this);
    painter.fillRect(event->rect(), theme::panel());
    std::array sides{visibleRect(), visibleRect()};
    sides[0].setRight(dividerX() - 1);
    sides[1].setLeft(dividerX());
    for (size_t i = 0; i < sides.size(); ++i) {
        painter.setClipRect(sides[i]);
        drawVideo(painter, videos_[i].frames.isEmpty() ? sides[i] : videoRect(), videos_[i],
                  clock_->seconds());
        paintLabel(painter, videos_[i].caption, i == 0 ? Qt::AlignLeft : Qt::AlignRight);
    }
    painter.setClipRect(visibleRect());
    painter.setPen(theme::line());
    painter.drawRect(QRectF(visibleRect()).adjusted(0.5, 0.5, -0.5, -0.5));
    paintDivider(painter);
}

void WipeView::paintLabel(QPainter& painter, const QString& text, Qt::Alignment side) const {
    constexpr int margin = 8;
    const QString words =
        fontMetrics().elidedText(text, Qt::ElideMiddle, visibleRect().width() / 2 - 4 * margin);
    QRect box(visibleRect().topLeft() + QPoint(margin, margin),
              QSize(fontMetrics().horizontalAdvance(words) + 2 * margin, 24));
    if (side == Qt::AlignRight) box.moveRight(visibleRect().right() - margin);
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(shadow);
    painter.drawRoundedRect(box, 5, 5);
    painter.setPen(foreground);
    painter.drawText(box, Qt::AlignCenter, words);
    painter.restore();
}

void WipeView::paintDivider(QPainter& painter) const {
    painter.fillRect(dividerX() - 2, 0, 4, height(), shadow);
    painter.fillRect(dividerX() - 1, 0, 2, height(), foreground);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.translate(dividerX(), height() / 2.0);
    painter.setPen(QPen(shadow, 1));
    painter.setBrush(hasFocus() ? QColor(theme::accent.dark) : foreground);
    painter.drawEllipse(QPointF(), handleRadius, handleRadius);
    painter.setPen(QPen(shadow, 1.8, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    for (const double direction : {-1.0, 1.0})
        painter.drawPolyline(QPolygonF({{3 * direction, -4}, {7 * direction, 0}, {3 * direction, 4}}));
}

bool WipeView::isDividerHit(QPoint point) const {
    const bool canPan = visibleRect() != videoRect();
    return !canPan || std::abs(point.x() - dividerX()) <= handleRadius;
}

void WipeView::mousePressEvent(QMouseEvent* event) {
    dragOffset_.reset();
    if (!isDividerHit(event->pos())) dragOffset_ = event->position() - pan_;
    mouseMoveEvent(event);
}

void WipeView::mouseMoveEvent(QMouseEvent* event) {
    if (!event->buttons().testFlag(Qt::LeftButton))
        return setCursor(isDividerHit(event->pos()) ? Qt::SplitHCursor : Qt::OpenHandCursor);
    if (dragOffset_) return panTo(event->position() - *dragOffset_);
    moveDivider((event->position().x() - visibleRect().left()) / visibleRect().width());
}

void WipeView::mouseDoubleClickEvent(QMouseEvent* /*event*/) {
    fit();
}

void WipeView::wheelEvent(QWheelEvent* event) {
    zoomAt(std::pow(zoomStep, event->angleDelta().y() / 120.0), event->position());
}

void WipeView::keyPressEvent(QKeyEvent* event) {
    const QHash<int, QPoint> arrows{
        {Qt::Key_Left, {-1, 0}}, {Qt::Key_Right, {1, 0}}, {Qt::Key_Up, {0, -1}}, {Qt::Key_Down, {0, 1}}};
    const QPoint direction = arrows.value(event->key());
    if (event->key() == Qt::Key_Home || event->key() == Qt::Key_End) {
        moveDivider(event->key() == Qt::Key_Home ? 0 : 1);
    } else if (direction.isNull()) {
        event->ignore();
    } else if (direction.y() != 0 || event->modifiers().testFlag(Qt::ShiftModifier)) {
        panTo(pan_ - 40 * direction);
    } else {
        moveDivider(divider_ + 0.05 * direction.x());
    }
}

}  // namespace reelsmith
