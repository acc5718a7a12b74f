#include "app/pages/review/video_cache.h"

#include <malloc.h>

#include <QThread>

#include <algorithm>

#include "app/shared/video_decoding.h"

namespace reelsmith {

VideoCache::VideoCache(qint64 maxBytes, QObject* parent)
    : QObject(parent), maxBytes_(maxBytes), workers_(std::clamp(QThread::idealThreadCount() / 2, 2, 4)) {
    for (Worker& worker : workers_) worker.thread = new AsyncTask(this);
}

void VideoCache::request(const std::vector<PreviewSource>& sources, QSize box) {
    ++generation_;
    box_ = box;
    requested_.clear();
    for (const PreviewSource& source : sources) {
        if (source.file.empty()) continue;
        const auto entry = entries_.find(requested_.emplace_back(source.file, source.lastModified));
        if (entry != entries_.end()) entry->second.lastRequested = generation_;
    }
    dispatch();
}

Video VideoCache::find(const PreviewSource& source) const {
    const auto entry = entries_.find({source.file, source.lastModified});
    return entry == entries_.end() ? Video{.errorString = source.missingReason} : entry->second.video;
}

void VideoCache::clear() {
    for (const Worker& worker : workers_) worker.thread->cancel();
    requested_.clear();
    entries_.clear();
    if (std::exchange(bytes_, 0) > 0) ::malloc_trim(0);  // frames are small enough for malloc to keep them
}

bool VideoCache::isBusy() const {
    return std::ranges::any_of(workers_, [](const Worker& worker) { return worker.thread->isBusy(); });
}

qint64 VideoCache::bytesPerVideo() const {
    return maxBytes_ / std::max<qint64>(1, std::ssize(requested_));
}

bool VideoCache::needsDecoding(const Key& key) const {
    const auto entry = entries_.find(key);
    if (entry != entries_.end() && entry->second.box == box_ &&
        entry->second.video.bytes() <= bytesPerVideo())
        return false;
    return std::ranges::none_of(
        workers_, [&](const Worker& worker) { return worker.thread->isBusy() && worker.key == key; });
}

void VideoCache::dispatch() {
    for (Worker& worker : workers_) {
        if (worker.thread->isBusy()) continue;
        const auto next =
            std::ranges::find_if(requested_, [this](const Key& key) { return needsDecoding(key); });
        if (next == requested_.end()) return;
        worker.key = *next;
        // Less than its share, so that one more row coming into view does not make it too large.
        worker.thread->run(
            [file = next->first, box = box_, limit = bytesPerVideo() * 3 / 4](const std::stop_token&) {
                return decodeVideo(file, box, limit);
            },
            [this, key = *next, box = box_](Video video) { store(key, std::move(video), box); },
            [this, key = *next, box = box_](const QString& reason) {
                store(key, {.errorString = reason}, box);
            });
    }
}

void VideoCache::store(const Key& key, Video video, QSize box) {
    Entry& entry = entries_[key];
    bytes_ += video.bytes() - entry.video.bytes();
    entry = {std::move(video), box,
             std::ranges::find(requested_, key) != requested_.end() ? generation_ : generation_ - 1};
    while (bytes_ > maxBytes_) {
        const auto oldest = std::ranges::min_element(
            entries_, {}, [](const auto& kept) { return kept.second.lastRequested; });
        if (oldest->second.lastRequested == generation_) break;  // in view, and about to be decoded smaller
        bytes_ -= oldest->second.video.bytes();
        entries_.erase(oldest);
    }
    dispatch();
    Q_EMIT videoDecoded();
}

}  // namespace reelsmith
