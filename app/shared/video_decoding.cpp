#include "app/shared/video_decoding.h"

#include <QObject>

#include <limits>
#include <numeric>

#include "trainer/media/decode/video_reader.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {
namespace {

Size decodedSize(const VideoInfo& info, QSize box, qint64 maxBytes) {
    QSizeF size(info.size.width, info.size.height);
    if (!box.isEmpty()) size = size.scaled(box, Qt::KeepAspectRatio).toSize();
    const double excess = 4 * size.width() * size.height() * info.frames / static_cast<double>(maxBytes);
    if (excess > 1) size /= std::sqrt(excess);
    return {std::max(1, static_cast<int>(size.width())), std::max(1, static_cast<int>(size.height()))};
}

Video decode(const fs::path& file, QSize box, qint64 maxBytes, int maxFrames) {
    try {
        const VideoInfo info = probeVideo(file);
        const Size size = decodedSize(info, box, maxBytes);
        std::vector<int> all(std::min(info.frames, maxFrames));
        std::iota(all.begin(), all.end(), 0);
        const Frames frames = readFrames(file, info, all, {.size = size, .cover = size});
        Video video{.fps = info.fps, .original = {info.size.width, info.size.height}};
        for (const int index : all) {
            const QImage view(frames.pixel(index, 0, 0), size.width, size.height, qsizetype{3} * size.width,
                              QImage::Format_RGB888);
            video.frames << view.convertToFormat(QImage::Format_RGB32);
        }
        return video;
    } catch (const std::exception& error) {
        return {.errorString = QObject::tr("Cannot be played: %1").arg(toQt(error.what()))};
    }
}

}  // namespace

Video decodeVideo(const fs::path& file, QSize box, qint64 maxBytes) {
    return decode(file, box, maxBytes, std::numeric_limits<int>::max());
}

Video decodeFirstFrame(const fs::path& file, QSize box) {
    return decode(file, box, std::numeric_limits<qint64>::max(), 1);
}

QSize probeVideoSize(const fs::path& file) {
    try {
        const Size size = probeVideo(file).size;
        return {size.width, size.height};
    } catch (const std::exception&) {
        return {};
    }
}

fs::file_time_type previewLastModified(const fs::path& folder) {
    std::error_code absent;
    return fs::last_write_time(folder / "index.json", absent);
}

}  // namespace reelsmith
