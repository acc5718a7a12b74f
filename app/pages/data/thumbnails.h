#pragma once

#include <QCache>
#include <QPixmap>
#include <QTimer>

#include <deque>
#include <set>

#include "app/core/async/async_task.h"
#include "trainer/dataset/clip_dataset.h"

namespace reelsmith {

/// A bounded cache of thumbnails in the aspect ratio of each clip's bucket, decoded on demand.
class Thumbnails : public QObject {
    Q_OBJECT
public:
    struct Thumbnail {
        QPixmap pixmap;
        QString errorString;
    };

    explicit Thumbnails(QObject* parent = nullptr);

    /// `maxSize` is in device pixels.
    void reset(std::shared_ptr<const ClipDataset> clips, QSize maxSize);
    /// Empty until ready(). The latest requests are decoded first.
    Thumbnail get(int clip);
    /// Drops the requests that have not started.
    void dropRequests();
    /// Also empties the cache.
    void clear();

    bool isIdle() const { return requested_.empty(); }
    int64_t decoded() const { return decoded_; }

Q_SIGNALS:
    void ready(int clip);

private:
    void dispatch();
    void store(int clip, const Thumbnail& thumbnail);

    std::shared_ptr<const ClipDataset> clips_;
    QSize maxSize_;
    QCache<int, Thumbnail> cache_;
    std::vector<int> newRequests_;  // from the current paint event, in its order
    std::deque<int> queue_;
    std::set<int> requested_;  // those two, and the ones being decoded
    std::vector<AsyncTask*> workers_;
    QTimer dispatchTimer_;
    int64_t decoded_ = 0;
};

}  // namespace reelsmith
