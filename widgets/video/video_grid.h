#pragma once

#include <QImage>
#include <QWidget>

namespace reelsmith {

struct Video {
    QString caption;
    QList<QImage> frames;  ///< none if it could not be read
    QString fault;
    double fps = 0;
};

/// Videos side by side with their captions, all at the same frame. A click shows one alone.
class VideoGrid : public QWidget {
    Q_OBJECT
public:
    explicit VideoGrid(QWidget* parent = nullptr);

    void setVideos(QList<Video> videos);
    const QList<Video>& videos() const { return videos_; }
    /// Shown when there are no videos.
    void setPlaceholder(const QString& text);

    /// Moves on by one frame, from the last back to the first.
    void advance();
    qsizetype frame() const { return frame_; }

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;

private:
    struct Tile {
        qsizetype video;
        QRect picture;
        QRect caption;
    };
    QList<Tile> tiles() const;
    qsizetype videoAt(QPoint point) const;

    QList<Video> videos_;
    QString placeholder_;
    qsizetype frame_ = 0;
    qsizetype enlarged_ = -1;
};

}  // namespace reelsmith
