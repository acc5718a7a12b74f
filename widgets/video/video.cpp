#include "widgets/video/video.h"

#include <QPainter>
#include <QTextLayout>

#include <algorithm>
#include <cmath>

#include "widgets/theme/theme.h"

namespace reelsmith {
namespace {

void drawError(QPainter& painter, const QRect& area, const QString& errorString) {
    QFont font = painter.font();
    font.setPixelSize(area.width() < 220 ? 11 : 13);
    painter.save();
    painter.setFont(font);
    painter.setPen(theme::muted());
    drawWrapped(painter, area.adjusted(5, 3, -5, -3), errorString, Qt::AlignHCenter);
    painter.restore();
}

}  // namespace

const QImage& Video::frameAt(double seconds) const {
    constexpr double rounding = 1e-6;  // 7 / fps * fps may fall short of 7
    return frames.at(std::min(frames.size() - 1, static_cast<qsizetype>(seconds * fps + rounding)));
}

QSize Video::videoSize() const {
    if (frames.isEmpty()) return {};
    return original.isEmpty() ? frames.front().size() : original;
}

qint64 Video::bytes() const {
    return frames.isEmpty() ? 0 : frames.size() * frames.front().sizeInBytes();
}

void PlaybackLength::include(const Video& video) {
    if (video.fps <= 0) return;
    seconds = std::max(seconds, static_cast<double>(video.frames.size()) / video.fps);
    fps = std::max(fps, video.fps);
}

int PlaybackLength::frames() const {
    return std::max(1, qRound(seconds * fps));
}

QRectF fitted(QSize videoSize, const QRectF& area) {
    QRectF result({}, QSizeF(videoSize).scaled(area.size(), Qt::KeepAspectRatio));
    result.moveCenter(area.center());
    return result;
}

void drawVideo(QPainter& painter, const QRect& area, const Video& video, double seconds) {
    if (video.frames.isEmpty()) {
        painter.fillRect(area, theme::raised());
        return drawError(painter, area, video.errorString);
    }
    const QImage& frame = video.frameAt(seconds);
    const double ratio = painter.device()->devicePixelRatio();
    QRectF target = fitted(video.videoSize(), area);
    const QSizeF misfit = target.size() * ratio - frame.size();
    const bool isExact = std::abs(misfit.width()) < 2 && std::abs(misfit.height()) < 2;
    if (isExact)
        target = {QPointF((target.topLeft() * ratio).toPoint()) / ratio, QSizeF(frame.size()) / ratio};
    const bool showsPixels = frame.size() == video.videoSize() && target.width() >= 4 * frame.width();
    painter.setRenderHint(QPainter::SmoothPixmapTransform, !isExact && !showsPixels);
    painter.drawImage(target, frame);
}

void drawWrapped(QPainter& painter, const QRect& area, const QString& text, Qt::Alignment side) {
    const QFontMetrics metrics = painter.fontMetrics();
    const int most = std::max(1, area.height() / metrics.lineSpacing());
    QTextOption option;
    option.setWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
    QTextLayout layout(text, painter.font());
    layout.setTextOption(option);
    layout.beginLayout();
    QStringList lines;
    for (QTextLine line = layout.createLine(); line.isValid() && lines.size() < most;
         line = layout.createLine()) {
        line.setLineWidth(area.width());
        const bool isLast = lines.size() + 1 == most;
        lines << (isLast ? metrics.elidedText(text.mid(line.textStart()), Qt::ElideRight, area.width())
                         : text.mid(line.textStart(), line.textLength()).trimmed());
    }
    layout.endLayout();
    painter.drawText(area, static_cast<int>(side | Qt::AlignVCenter), lines.join('\n'));
}

QString promptLine(const QString& prompt) {
    return prompt.trimmed().isEmpty() ? QObject::tr("(empty prompt)") : prompt.simplified();
}

}  // namespace reelsmith
