#pragma once

#include <QWidget>

#include <array>

#include "widgets/video/playback_clock.h"

namespace reelsmith {

/// Two videos in one place: the first to the left of a divider, the second to its right.
class WipeView : public QWidget {
    Q_OBJECT
public:
    explicit WipeView(const PlaybackClock* clock, QWidget* parent = nullptr);

    /// Their captions label the sides.
    void setVideos(const Video& left, const Video& right);
    const std::array<Video, 2>& videos() const { return videos_; }
    /// The size in the files.
    void setVideoSize(QSize videoSize);

    /// Extends beyond the widget when zoomed in.
    QRect videoRect() const;
    /// The size to decode the videos to; empty for their original size.
    QSize decodeSize() const;
    int dividerX() const;

    double zoom() const { return static_cast<double>(videoRect().width()) / videoSize_.width(); }
    void zoomBy(double factor) { zoomAt(factor, QRectF(rect()).center()); }
    void fit();

Q_SIGNALS:
    void viewChanged();

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    QRect visibleRect() const { return videoRect() & rect(); }
    bool isDividerHit(QPoint point) const;
    void moveDivider(double fraction);
    void zoomAt(double factor, QPointF anchor);
    void panTo(QPointF pan);
    void paintDivider(QPainter& painter) const;
    void paintLabel(QPainter& painter, const QString& text, Qt::Alignment side) const;

    const PlaybackClock* clock_;
    std::array<Video, 2> videos_;
    QSize videoSize_{1, 1};
    double divider_ = 0.5;               ///< a fraction of the visible width
    double magnification_ = 1;           ///< 1 fits the widget
    QPointF pan_;                        ///< of the video's centre from the widget's
    std::optional<QPointF> dragOffset_;  ///< the mouse position minus `pan_`, during a drag
};

}  // namespace reelsmith
