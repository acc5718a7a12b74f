#pragma once

#include "app/core/async/async_task.h"
#include "app/pages/review/preview_table.h"
#include "widgets/video/video.h"

namespace reelsmith {

/// Decodes the visible previews, a few at a time, and caches others within a memory budget.
class VideoCache : public QObject {
    Q_OBJECT
public:
    explicit VideoCache(qint64 maxBytes, QObject* parent = nullptr);

    /// Sets the visible previews, each to fit `box` pixels. Earlier requests that have not started are
    /// dropped. Videos that exceed their share of the budget are decoded smaller.
    void request(const std::vector<PreviewSource>& sources, QSize box);
    /// May be of another size until the right one is decoded; empty if there is none yet.
    Video find(const PreviewSource& source) const;
    /// Cancels decoding and frees the memory.
    void clear();

    qint64 bytes() const { return bytes_; }
    bool isBusy() const;

Q_SIGNALS:
    void videoDecoded();

private:
    using Key = std::pair<std::string, fs::file_time_type>;
    struct Entry {
        Video video;
        QSize box;
        uint64_t lastRequested = 0;
    };
    struct Worker {
        AsyncTask* thread;
        Key key;
    };

    qint64 bytesPerVideo() const;
    bool needsDecoding(const Key& key) const;
    void dispatch();
    void store(const Key& key, Video video, QSize box);

    qint64 maxBytes_;
    qint64 bytes_ = 0;
    uint64_t generation_ = 0;  ///< counts the calls of request()
    std::vector<Key> requested_;
    QSize box_;
    std::map<Key, Entry> entries_;
    std::vector<Worker> workers_;
};

}  // namespace reelsmith
