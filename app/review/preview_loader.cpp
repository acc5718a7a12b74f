#include "app/review/preview_loader.h"

#include <QtConcurrentRun>

#include "trainer/media/video_reader.h"
#include "trainer/run/previews.h"
#include "widgets/qt_text.h"

namespace reelsmith {
namespace {

Video decode(const PreviewEntry& entry) {
    Video video{.caption = toQt(entry.caption)};
    try {
        const VideoInfo info = probeVideo(entry.video);
        const Frames frames = readAllFrames(entry.video, info);
        const auto [width, height] = frames.size;
        for (int i = 0; i < frames.count; ++i) {
            const QImage view(frames.pixel(i, 0, 0), width, height, qsizetype{3} * width,
                              QImage::Format_RGB888);
            video.frames << view.convertToFormat(QImage::Format_RGB32);
        }
        video.fps = info.fps;
    } catch (const std::exception& error) {
        video.fault = QObject::tr("Cannot be played: %1").arg(toQt(error.what()));
    }
    return video;
}

void decodeAll(QPromise<QList<Video>>& promise, const fs::path& folder) {
    QList<Video> videos;
    try {
        for (const PreviewEntry& entry : readPreviewIndex(folder)) {
            if (promise.isCanceled()) return;
            videos << decode(entry);
        }
    } catch (const std::exception& error) {
        videos << Video{.caption = pathToQt(folder.filename()), .fault = toQt(error.what())};
    }
    promise.addResult(videos);
}

}  // namespace

PreviewLoader::PreviewLoader(QObject* parent) : QObject(parent) {
    connect(&watcher_, &QFutureWatcherBase::finished, this, [this] {
        if (!watcher_.isCanceled()) Q_EMIT loaded(step_, watcher_.result());
    });
}

void PreviewLoader::load(int64_t step, const fs::path& folder) {
    cancel();
    step_ = step;
    watcher_.setFuture(QtConcurrent::run(decodeAll, folder));
}

}  // namespace reelsmith
