#include "app/pages/data/thumbnails.h"

#include <QGuiApplication>
#include <QScreen>
#include <QThread>

#include <algorithm>

namespace reelsmith {
namespace {

/// More than fit on the screens, or the visible thumbnails would evict each other for ever.
qsizetype cacheCapacity() {
    constexpr qsizetype minCardArea = 12'000;
    const QSize desktop = QGuiApplication::primaryScreen()->virtualSize();
    return std::max<qsizetype>(400, qsizetype{desktop.width()} * desktop.height() / minCardArea);
}

/// The last key frame up to the middle: it costs one decode, and clips often fade in.
int thumbnailFrame(const ScannedClip& clip) {
    const MediaInfo footage = clip.probe.media();
    const int middle = clip.firstFrame + clip.frames / 2;
    if (footage.mediaType != MediaType::Video) return middle;
    int frame = clip.firstFrame;
    for (const int entry : unpackVideoInfo(footage, clip.probe.details()).keyframes) {
        if (entry <= middle) frame = std::max(frame, entry);
    }
    return frame;
}

QImage decode(const ClipDataset& clips, int clip, QSize maxSize) {
    const ScannedClip& scanned = clips.scanned(clip);
    const Size shape = clips.buckets()[clips.clip(clip).bucket].size;
    const QSize size =
        QSize(shape.width, shape.height).scaled(maxSize, Qt::KeepAspectRatio).expandedTo({8, 8});
    const Frames frames =
        clips.read(clip, {{thumbnailFrame(scanned)},
                          Framing::centerCrop(scanned.probe.media().size, {size.width(), size.height()})});
    return QImage(frames.rgb.data(), size.width(), size.height(), qsizetype{3} * size.width(),
                  QImage::Format_RGB888)
        .convertToFormat(QImage::Format_RGB32);
}

}  // namespace

Thumbnails::Thumbnails(QObject* parent)
    : QObject(parent), workers_(std::clamp(QThread::idealThreadCount() / 2, 2, 6)) {
    for (AsyncTask*& worker : workers_) worker = new AsyncTask(this);
    dispatchTimer_.setSingleShot(true);
    connect(&dispatchTimer_, &QTimer::timeout, this, &Thumbnails::dispatch);
}

void Thumbnails::clear() {
    for (AsyncTask* worker : workers_) worker->cancel();
    dropRequests();
    requested_.clear();
    cache_.clear();
}

void Thumbnails::reset(std::shared_ptr<const ClipDataset> clips, QSize maxSize) {
    clear();
    cache_.setMaxCost(cacheCapacity() * 4 * maxSize.width() * maxSize.height());
    clips_ = std::move(clips);
    maxSize_ = maxSize;
}

Thumbnails::Thumbnail Thumbnails::get(int clip) {
    if (const Thumbnail* known = cache_.object(clip)) return *known;
    if (!clips_->clip(clip).encoded && requested_.insert(clip).second) {
        newRequests_.push_back(clip);
        dispatchTimer_.start(0);
    }
    return {};
}

void Thumbnails::dropRequests() {
    for (const int clip : newRequests_) requested_.erase(clip);
    for (const int clip : queue_) requested_.erase(clip);
    newRequests_.clear();
    queue_.clear();
}

void Thumbnails::dispatch() {
    queue_.insert(queue_.begin(), newRequests_.begin(), newRequests_.end());
    newRequests_.clear();
    for (AsyncTask* worker : workers_) {
        if (worker->isBusy() || queue_.empty()) continue;
        const int clip = queue_.front();
        queue_.pop_front();
        worker->run([clips = clips_, clip,
                     maxSize = maxSize_](const std::stop_token&) { return decode(*clips, clip, maxSize); },
                    [this, clip](QImage image) { store(clip, {QPixmap::fromImage(std::move(image))}); },
                    [this, clip](const QString& reason) { store(clip, {.errorString = reason}); });
    }
}

void Thumbnails::store(int clip, const Thumbnail& thumbnail) {
    ++decoded_;
    requested_.erase(clip);
    const QSize size = thumbnail.pixmap.size().expandedTo({16, 16});
    cache_.insert(clip, new Thumbnail(thumbnail), qsizetype{4} * size.width() * size.height());
    Q_EMIT ready(clip);
    dispatch();
}

}  // namespace reelsmith
