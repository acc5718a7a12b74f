#include "widgets/video/canvas_view.h"

#include <QMouseEvent>
#include <QPainter>

#include <algorithm>

#include "widgets/theme/theme.h"
#include "widgets/video/video.h"

namespace reelsmith {
namespace {

constexpr int keyStep = 8;  // pixels of the clip

}  // namespace

CanvasView::CanvasView(QWidget* parent) : QWidget(parent) {
    setMinimumSize(200, 140);
    setMouseTracking(true);
    setFocusPolicy(Qt::StrongFocus);
    setAccessibleName(tr("The clip on its canvas"));
    setAccessibleDescription(tr("The arrow keys move the clip, and Home centres it."));
    setToolTip(tr("Drag the clip to place it; double-click to centre it"));
}

void CanvasView::setClip(const QImage& picture, QSize size, const QString& placeholder) {
    picture_ = picture;
    clip_ = size;
    placeholder_ = placeholder;
    update();
}

void CanvasView::setCanvas(QSize canvas) {
    canvas_ = canvas;
    update();
}

QPoint CanvasView::clipPosition() const {
    const auto along = [](double fraction, int pixels) {
        return static_cast<int>(std::floor(fraction * pixels + 1e-6));
    };
    return {along(alignment_.x(), available().width()), along(alignment_.y(), available().height())};
}

void CanvasView::setClipPosition(QPoint clipPosition) {
    const auto along = [](int offset, int pixels, double before) {
        return pixels > 0 ? std::clamp(static_cast<double>(offset) / pixels, 0.0, 1.0) : before;
    };
    alignment_ = {along(clipPosition.x(), available().width(), alignment_.x()),
                  along(clipPosition.y(), available().height(), alignment_.y())};
    update();
}

QRectF CanvasView::canvasArea() const {
    return fitted(canvas(), rect().adjusted(2, 2, -2, -fontMetrics().height() - 8));
}

QRectF CanvasView::clipArea() const {
    return {canvasArea().topLeft() + QPointF(clipPosition()) * scale(), QSizeF(clip_) * scale()};
}

void CanvasView::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.setPen(theme::muted());
    if (clip_.isEmpty()) {
        painter.drawText(rect().adjusted(12, 0, -12, 0), Qt::AlignCenter | Qt::TextWordWrap, placeholder_);
        return;
    }
    const QRectF area = canvasArea();
    painter.drawText(QRectF(0, area.bottom() + 4, width(), fontMetrics().height()), Qt::AlignCenter,
                     tr("%1×%2 at %3, %4")
                         .arg(clip_.width())
                         .arg(clip_.height())
                         .arg(clipPosition().x())
                         .arg(clipPosition().y()));
    painter.fillRect(area, theme::raised());
    painter.fillRect(area, QBrush(theme::faint(110), Qt::BDiagPattern));
    painter.setRenderHint(QPainter::SmoothPixmapTransform);
    painter.drawImage(clipArea(), picture_);
    painter.setPen(QPen(theme::faint(), 1, Qt::DashLine));
    painter.drawRect(area);
    painter.setPen(QPen(theme::accent(), hasFocus() ? 2 : 1));
    painter.drawRect(clipArea());
}

void CanvasView::mousePressEvent(QMouseEvent* event) {
    const bool onClip = clipArea().contains(event->position());
    dragOffset_ = onClip ? std::optional(event->position() - clipArea().topLeft()) : std::nullopt;
}

void CanvasView::mouseMoveEvent(QMouseEvent* event) {
    if (dragOffset_ && event->buttons().testFlag(Qt::LeftButton))
        setClipPosition(((event->position() - *dragOffset_ - canvasArea().topLeft()) / scale()).toPoint());
    setCursor(clipArea().contains(event->position()) ? Qt::SizeAllCursor : Qt::ArrowCursor);
}

void CanvasView::mouseDoubleClickEvent(QMouseEvent* /*event*/) {
    dragOffset_.reset();
    alignment_ = {0.5, 0.5};
    update();
}

void CanvasView::keyPressEvent(QKeyEvent* event) {
    switch (event->key()) {
        case Qt::Key_Left: return setClipPosition(clipPosition() - QPoint(keyStep, 0));
        case Qt::Key_Right: return setClipPosition(clipPosition() + QPoint(keyStep, 0));
        case Qt::Key_Up: return setClipPosition(clipPosition() - QPoint(0, keyStep));
        case Qt::Key_Down: return setClipPosition(clipPosition() + QPoint(0, keyStep));
        case Qt::Key_Home: alignment_ = {0.5, 0.5}; return update();
        default: QWidget::keyPressEvent(event);
    }
}

}  // namespace reelsmith
