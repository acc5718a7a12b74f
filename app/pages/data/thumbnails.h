#pragma once

#include <QCache>
#include <QPixmap>
#include <QTimer>

#include <deque>
#include <set>

#include "app/core/async/async_task.h"
#include "trainer/dataset/clip_dataset.h"

namespace reelsmith {

/// A picture of each clip in the shape of its bucket, decoded when it is asked for and kept within a limit.
class Thumbnails : public QObject {
    Q_OBJECT
public:
    struct Thumbnail {
        QPixmap pixmap;
        QString errorString;
    };

    explicit Thumbnails(QObject* parent = nullptr);

    /// `room` is in the screen's own pixels.
    void reset(std::shared_ptr<const ClipDataset> clips, QSize room);
    /// Empty until ready(). What is asked for last is decoded first.
    Thumbnail get(int clip);
    /// Forgets what has been asked for and not begun.
    void dropRequests();
    /// Gives up the pictures too.
    void clear();

    bool isIdle() const { return asked_.empty(); }
    int64_t decoded() const { return decoded_; }

Q_SIGNALS:
    void ready(int clip);

private:
    void dispatch();
    void store(int clip, const Thumbnail& thumbnail);

    std::shared_ptr<const ClipDataset> clips_;
    QSize room_;
    QCache<int, Thumbnail> cache_;
    std::vector<int> fresh_;  // of the painting under way, which are kept in its order
    std::deque<int> waiting_;
    std::set<int> asked_;  // those two, and the ones being decoded
    std::vector<AsyncTask*> workers_;
    QTimer soon_;
    int64_t decoded_ = 0;
};

}  // namespace reelsmith
