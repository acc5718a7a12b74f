#include "app/pages/review/video_export.h"

#include <QPainter>
#include <QTemporaryDir>

#include <cstring>

#include "app/shared/video_decoding.h"
#include "trainer/base/errors.h"
#include "trainer/base/text/strings.h"
#include "trainer/gif/gif_writer.h"
#include "trainer/media/decode/video_reader.h"
#include "trainer/media/encode/mp4_writer.h"
#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace reelsmith::video_export {
namespace {

constexpr int stripHeight = 24;
constexpr int maxColumns = 8;
constexpr int maxSheetWidth = 3840;
constexpr qint64 memoryBudget = 512 * mebibyte;

bool isGif(const fs::path& target) {
    const std::string extension = asciiLower(target.extension().string());
    if (extension != ".gif" && extension != ".mp4")
        throw BadInput("{} must end in .mp4 or .gif", target.filename().string());
    return extension == ".gif";
}

void publish(const fs::path& file, const fs::path& target) {
    QFile source(pathToQt(file));
    const QByteArray bytes = source.open(QIODevice::ReadOnly) ? source.readAll() : QByteArray();
    if (source.error() != QFile::NoError)
        throw BadInput("cannot read {}: {}", file.string(), source.errorString().toStdString());
    writeAtomically(target, {bytes.data(), static_cast<size_t>(bytes.size())});
}

void write(const Frames& frames, double fps, const fs::path& target) {
    const QTemporaryDir scratch;
    if (!scratch.isValid())
        throw BadInput("there is no temporary folder: {}", scratch.errorString().toStdString());
    const fs::path file = toPath(scratch.filePath("video"));
    (isGif(target) ? writeGif : writeMp4)(file, frames, fps > 0 ? fps : 1);
    publish(file, target);
}

/// Labelled videos, decoded to one size.
struct Tiles {
    Tiles(const QList<Part>& parts, int minWidth, int maxWidth) {
        QSize videoSize;
        for (const Part& part : parts)
            videoSize = videoSize.isEmpty() ? probeVideoSize(part.file) : videoSize;
        if (videoSize.isEmpty()) throw BadInput("none of the videos can be read");
        const int times = (minWidth + videoSize.width() - 1) / videoSize.width();
        const QSize box = videoSize.scaled(std::min(times * videoSize.width(), maxWidth), maxSheetWidth,
                                           Qt::KeepAspectRatio);
        for (const Part& part : parts) {
            Video& video = videos.emplace_back(decodeVideo(part.file, box, memoryBudget / parts.size()));
            video.caption = part.label;
            length.include(video);
            if (!video.frames.isEmpty()) size = size.expandedTo(video.frames.front().size());
        }
    }

    QList<Video> videos;
    QSize size{1, 1};
    PlaybackLength length;
};

void drawStrip(QPainter& painter, const QRect& strip, const QString& text, Qt::Alignment side) {
    const QRect available = strip.adjusted(8, 0, -8, 0);
    painter.drawText(available, static_cast<int>(side | Qt::AlignVCenter),
                     painter.fontMetrics().elidedText(text, Qt::ElideMiddle, available.width()));
}

void drawTile(QPainter& painter, const QRect& area, const Video& video, double seconds) {
    if (!video.frames.isEmpty()) return drawVideo(painter, area, video, seconds);
    painter.drawText(area, Qt::AlignCenter | Qt::TextWordWrap, video.errorString);
}

/// Has `draw(painter, seconds)` fill `size` for each frame, below a strip with `title`.
void renderVideo(QSize size, const PlaybackLength& length, const QString& title, const fs::path& target,
                 const std::function<void(QPainter&, double)>& draw) {
    const auto even = [](int side) { return side + side % 2; };  // or the MP4 would be stretched
    Frames frames(length.frames(), {even(size.width()), even(size.height() + stripHeight)});
    QImage canvas(frames.size.width, frames.size.height, QImage::Format_RGB32);
    for (int index = 0; index < frames.count; ++index) {
        canvas.fill(QColor(theme::window.dark));
        {
            QPainter painter(&canvas);
            painter.setPen(QColor(theme::text.dark));
            drawStrip(painter, {0, 0, size.width(), stripHeight}, title, Qt::AlignHCenter);
            painter.translate(0, stripHeight);
            draw(painter, length.timeAt(index));
        }
        const QImage rgb = canvas.convertToFormat(QImage::Format_RGB888);
        for (int y = 0; y < rgb.height(); ++y)
            std::memcpy(frames.pixel(index, 0, y), rgb.constScanLine(y), size_t{3} * rgb.width());
    }
    write(frames, length.fps, target);
}

}  // namespace

void saveVideo(const fs::path& file, const fs::path& target) {
    const bool canCopy = !isGif(target) && file.extension() == ".mp4";
    VideoInfo info;
    try {
        info = probeVideo(file);
    } catch (const BadInput& error) {
        throw BadInput("{}: {}", file.string(), error.what());
    }
    canCopy ? publish(file, target) : write(readAllFrames(file, info), info.fps, target);
}

void saveRow(const QList<Part>& parts, const QString& title, const fs::path& target) {
    const auto count = static_cast<int>(parts.size());
    const int lines = std::max(1, (count + maxColumns - 1) / maxColumns);
    const int columns = std::max(1, (count + lines - 1) / lines);
    const Tiles tiles(parts, 128, maxSheetWidth / columns);
    const int width = tiles.size.width();
    const int height = tiles.size.height() + stripHeight;
    renderVideo({columns * width, lines * height}, tiles.length, title, target,
                [&](QPainter& painter, double seconds) {
                    for (int i = 0; i < count; ++i) {
                        const QRect area({i % columns * width, i / columns * height}, tiles.size);
                        drawTile(painter, area, tiles.videos[i], seconds);
                        if (i % columns > 0)
                            painter.fillRect(area.left(), area.top(), 1, height, QColor(theme::line.dark));
                        drawStrip(painter, {area.left(), area.bottom() + 1, width, stripHeight},
                                  tiles.videos[i].caption, Qt::AlignHCenter);
                    }
                });
}

void saveWipe(const Part& left, const Part& right, double divider, const QString& title,
              const fs::path& target) {
    const Tiles tiles({left, right}, 384, maxSheetWidth);
    for (const Video& video : tiles.videos) {
        if (video.frames.isEmpty())
            throw BadInput("{}: {}", video.caption.toStdString(), video.errorString.toStdString());
    }
    const int width = tiles.size.width();
    const int height = tiles.size.height();
    const int x = qRound(divider * width);
    renderVideo(
        {width, height + stripHeight}, tiles.length, title, target, [&](QPainter& painter, double seconds) {
            drawStrip(painter, {0, height, width / 2, stripHeight}, left.label, Qt::AlignLeft);
            drawStrip(painter, {width / 2, height, width / 2, stripHeight}, right.label, Qt::AlignRight);
            for (const int side : {0, 1}) {
                painter.setClipRect(side * x, 0, side == 0 ? x : width - x, height);
                drawVideo(painter, {0, 0, width, height}, tiles.videos[side], seconds);
            }
            painter.setClipping(false);
            painter.fillRect(x - 1, 0, 2, height, Qt::white);
        });
}

}  // namespace reelsmith::video_export
