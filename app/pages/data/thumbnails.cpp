#include "app/pages/data/thumbnails.h"

#include <QGuiApplication>
#include <QScreen>
#include <QThread>

#include <algorithm>

namespace reelsmith {
namespace {

/// More than fit on the screens, or the visible thumbnails would evict each other for ever.
qsizetype picturesKept() {
    constexpr qsizetype smallestCardArea = 12'000;
    const QSize desktop = QGuiApplication::primaryScreen()->virtualSize();
    return std::max<qsizetype>(400, qsizetype{desktop.width()} * desktop.height() / smallestCardArea);
}

/// The last key frame up to the middle: it costs one decode, and clips often fade in.
int tellingFrame(const ScannedClip& clip) {
    const MediaInfo footage = clip.probe.media();
    const int middle = clip.firstFrame + clip.frames / 2;
    if (footage.mediaType != MediaType::Video) return middle;
    int frame = clip.firstFrame;
    for (const int entry : unpackVideoInfo(footage, clip.probe.details()).keyframes) {
        if (entry <= middle) frame = std::max(frame, entry);
    }
    return frame;
}

QImage decode(const ClipDataset& clips, int clip, QSize room) {
    const ScannedClip& scanned = clips.scanned(clip);
    const Size shape = clips.buckets()[clips.clip(clip).bucket].size;
    const QSize size = QSize(shape.width, shape.height).scaled(room, Qt::KeepAspectRatio).expandedTo({8, 8});
    const Frames frames =
        clips.read(clip, {{tellingFrame(scanned)},
                          Framing::centerCrop(scanned.probe.media().size, {size.width(), size.height()})});
    return QImage(frames.rgb.data(), size.width(), size.height(), qsizetype{3} * size.width(),
                  QImage::Format_RGB888)
        .convertToFormat(QImage::Format_RGB32);
}

}  // namespace

Thumbnails::Thumbnails(QObject* parent)
    : QObject(parent), workers_(std::clamp(QThread::idealThreadCount() / 2, 2, 6)) {
    for (AsyncTask*& worker : workers_) worker = new AsyncTask(this);
    soon_.setSingleShot(true);
    connect(&soon_, &QTimer::timeout, this, &Thumbnails::dispatch);
}

void Thumbnails::clear() {
    for (AsyncTask* worker : workers_) worker->cancel();
    dropRequests();
    asked_.clear();
    cache_.clear();
}

void Thumbnails::reset(std::shared_ptr<const ClipDataset> clips, QSize room) {
    clear();
    cache_.setMaxCost(picturesKept() * 4 * room.width() * room.height());
    clips_ = std::move(clips);
    room_ = room;
}

Thumbnails::Thumbnail Thumbnails::get(int clip) {
    if (const Thumbnail* known = cache_.object(clip)) return *known;
    if (!clips_->clip(clip).encoded && asked_.insert(clip).second) {
        fresh_.push_back(clip);
        soon_.start(0);
    }
    return {};
}

void Thumbnails::dropRequests() {
    for (const int clip : fresh_) asked_.erase(clip);
    for (const int clip : waiting_) asked_.erase(clip);
    fresh_.clear();
    waiting_.clear();
}

void Thumbnails::dispatch() {
    waiting_.insert(waiting_.begin(), fresh_.begin(), fresh_.end());
    fresh_.clear();
    for (AsyncTask* worker : workers_) {
        if (worker->isBusy() || waiting_.empty()) continue;
        const int clip = waiting_.front();
        waiting_.pop_front();
        worker->run([clips = clips_, clip,
                     room = room_](const std::stop_token&) { return decode(*clips, clip, room); },
                    [this, clip](QImage image) { store(clip, {QPixmap::fromImage(std::move(image))}); },
                    [this, clip](const QString& reason) { store(clip, {.errorString = reason}); });
    }
}

void Thumbnails::store(int clip, const Thumbnail& thumbnail) {
    ++decoded_;
    asked_.erase(clip);
    const QSize size = thumbnail.pixmap.size().expandedTo({16, 16});
    cache_.insert(clip, new Thumbnail(thumbnail), qsizetype{4} * size.width() * size.height());
    Q_EMIT ready(clip);
    dispatch();
}

}  // namespace reelsmith
