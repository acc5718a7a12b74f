#include "widgets/video/video.h"

#include <QPainter>

#include <algorithm>
#include <cmath>

#include "widgets/theme.h"

namespace reelsmith {
namespace {

void drawFault(QPainter& painter, const QRect& area, const QString& fault) {
    QFont font = painter.font();
    font.setPixelSize(area.width() < 220 ? 11 : 13);
    const QRect room = area.adjusted(5, 4, -5, -4);
    const QFontMetrics metrics(font);
    const bool fits = metrics.boundingRect(room, Qt::TextWordWrap, fault).height() <= room.height();
    painter.save();
    painter.setFont(font);
    painter.setPen(theme::muted());
    painter.drawText(room, Qt::AlignHCenter | (fits ? Qt::AlignVCenter : Qt::AlignTop) | Qt::TextWordWrap,
                     fault);
    painter.restore();
}

}  // namespace

const QImage& Video::frameAt(double seconds) const {
    constexpr double rounding = 1e-6;  // 7 / fps * fps may fall short of 7
    return frames.at(std::min(frames.size() - 1, static_cast<qsizetype>(seconds * fps + rounding)));
}

QSize Video::shape() const {
    if (frames.isEmpty()) return {};
    return original.isEmpty() ? frames.front().size() : original;
}

qint64 Video::bytes() const {
    return frames.isEmpty() ? 0 : frames.size() * frames.front().sizeInBytes();
}

void PlayLength::cover(const Video& video) {
    if (video.fps <= 0) return;
    seconds = std::max(seconds, static_cast<double>(video.frames.size()) / video.fps);
    fps = std::max(fps, video.fps);
}

int PlayLength::frames() const {
    return std::max(1, qRound(seconds * fps));
}

QRectF fitted(QSize shape, const QRectF& area) {
    QRectF result({}, QSizeF(shape).scaled(area.size(), Qt::KeepAspectRatio));
    result.moveCenter(area.center());
    return result;
}

void drawVideo(QPainter& painter, const QRect& area, const Video& video, double seconds) {
    if (video.frames.isEmpty()) {
        painter.fillRect(area, theme::raised());
        return drawFault(painter, area, video.fault);
    }
    const QImage& frame = video.frameAt(seconds);
    const double ratio = painter.device()->devicePixelRatio();
    QRectF target = fitted(video.shape(), area);
    const QSizeF misfit = target.size() * ratio - frame.size();
    const bool isExact = std::abs(misfit.width()) < 2 && std::abs(misfit.height()) < 2;
    if (isExact)
        target = {QPointF((target.topLeft() * ratio).toPoint()) / ratio, QSizeF(frame.size()) / ratio};
    const bool showsPixels = frame.size() == video.shape() && target.width() >= 4 * frame.width();
    painter.setRenderHint(QPainter::SmoothPixmapTransform, !isExact && !showsPixels);
    painter.drawImage(target, frame);
}

QString promptLine(const QString& prompt) {
    return prompt.trimmed().isEmpty() ? QObject::tr("(empty prompt)") : prompt.simplified();
}

}  // namespace reelsmith
