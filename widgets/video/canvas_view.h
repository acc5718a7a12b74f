#pragma once

#include <QImage>
#include <QWidget>

namespace reelsmith {

/// A clip on the larger canvas that it is to be outpainted to. Dragging and the arrow keys move the clip.
class CanvasView : public QWidget {
    Q_OBJECT
public:
    explicit CanvasView(QWidget* parent = nullptr);

    /// `picture` represents a clip of `size` pixels. An empty size shows `placeholder`.
    void setClip(const QImage& picture, QSize size, const QString& placeholder = {});
    /// The clip keeps its relative position.
    void setCanvas(QSize canvas);

    QSize clipSize() const { return clip_; }
    /// From the canvas's top left corner to the clip's, in the clip's pixels.
    QPoint clipPosition() const;
    void setClipPosition(QPoint clipPosition);

    /// Where the two are drawn.
    QRectF canvasArea() const;
    QRectF clipArea() const;

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    QSize canvas() const { return canvas_.expandedTo(clip_).expandedTo({1, 1}); }
    QSize available() const { return canvas() - clip_; }
    double scale() const { return canvasArea().width() / canvas().width(); }

    QImage picture_;
    QString placeholder_;
    QSize clip_;
    QSize canvas_;
    QPointF alignment_{0.5, 0.5};  ///< the fraction of the free space that is left of the clip, and above it
    std::optional<QPointF> dragOffset_;  ///< the mouse position within the clip, during a drag
};

}  // namespace reelsmith
