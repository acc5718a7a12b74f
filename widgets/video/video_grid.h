#pragma once

#include <QWidget>

#include "widgets/video/playback_clock.h"

namespace reelsmith {

/// Loops videos side by side with their captions, all at the same moment. A click shows one alone.
class VideoGrid : public QWidget {
    Q_OBJECT
public:
    /// What determines the size of the tiles. It can be copied to the decoding thread.
    struct Geometry {
        QSize area;
        double pixelRatio = 1;
        qsizetype enlarged = -1;

        /// The size in device pixels of video `index`, among `count` with the aspect ratio of `videoSize`.
        QSize pixelsFor(qsizetype index, qsizetype count, QSize videoSize) const;
    };

    explicit VideoGrid(QWidget* parent = nullptr);

    void setVideos(QList<Video> videos);
    const QList<Video>& videos() const { return videos_; }
    /// Shown when there are no videos.
    void setPlaceholder(const QString& text);

    PlaybackClock* clock() const { return clock_; }
    Geometry tileGeometry() const { return {size(), devicePixelRatio(), enlarged_}; }
    /// Empty for a video that is hidden because another is enlarged.
    QRect videoRect(qsizetype index) const;

Q_SIGNALS:
    void tileGeometryChanged();

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    struct Tile {
        qsizetype video;
        QRect picture;
        QRect caption;
    };
    void updateLayout();
    void enlarge(qsizetype index);
    qsizetype videoAt(QPoint point) const;
    void paintPlaceholder(QPainter& painter) const;

    PlaybackClock* clock_;
    QList<Video> videos_;
    QList<Tile> tiles_;
    QString placeholder_;
    qsizetype enlarged_ = -1;
};

}  // namespace reelsmith
