#pragma once

#include <QImage>
#include <QList>

class QPainter;

namespace reelsmith {

/// A decoded video. Copies share their frames. With neither frames nor an error, it is still loading.
struct Video {
    QString caption;
    QList<QImage> frames;
    QString errorString;  ///< shown in place of frames
    double fps = 0;       ///< 0 for a still
    QSize original;       ///< in the file, if the frames have been scaled

    /// The last frame stays once the video is over. There must be frames.
    const QImage& frameAt(double seconds) const;
    /// As in the file; empty without frames.
    QSize videoSize() const;
    qint64 bytes() const;
};

/// The duration of videos that play together: that of the longest, at the highest frame rate.
struct PlaybackLength {
    double seconds = 0;
    double fps = 0;

    bool operator==(const PlaybackLength&) const = default;
    void include(const Video& video);
    /// At least 1.
    int frames() const;
    double timeAt(int frame) const { return fps > 0 ? frame / fps : 0; }
};

/// The largest rectangle with the aspect ratio of `videoSize`, centred in `area`.
QRectF fitted(QSize videoSize, const QRectF& area);

/// Draws the frame at `seconds` centred in `area`, or else the error, or else a blank. Frames that were
/// decoded to fit `area` are copied pixel for pixel.
void drawVideo(QPainter& painter, const QRect& area, const Video& video, double seconds);

/// As many lines of `text` as `area` holds, the last ending in an ellipsis if there is more.
void drawWrapped(QPainter& painter, const QRect& area, const QString& text, Qt::Alignment side);

/// A prompt on one line, or a placeholder for an empty one.
QString promptLine(const QString& prompt);

}  // namespace reelsmith
