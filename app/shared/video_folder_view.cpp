#include "app/shared/video_folder_view.h"

#include "app/shared/video_decoding.h"
#include "trainer/run/previews.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {
namespace {

constexpr qint64 memoryBudget = 80 * mebibyte;
constexpr int resizePauseMs = 150;

}  // namespace

struct VideoFolderView::Content {
    fs::path folder;
    fs::file_time_type stamp;
    std::vector<PreviewEntry> entries;
    QSize videoSize;
    QList<Video> videos;
    QList<QSize> boxes;  ///< what each of `videos` was decoded to fit

    static Content list(const fs::path& folder) {
        Content content{folder, previewLastModified(folder), readPreviewIndex(folder)};
        for (const PreviewEntry& entry : content.entries) {
            if (content.videoSize.isEmpty()) content.videoSize = probeVideoSize(entry.video);
        }
        content.videos.resize(std::ssize(content.entries));
        content.boxes.resize(std::ssize(content.entries));
        return content;
    }

    /// Decodes the videos that do not yet have the size that `room` gives them.
    void fit(const Room& room, const std::stop_token& stop) {
        const qsizetype count = videos.size();
        for (qsizetype i = 0; i < count && !stop.stop_requested(); ++i) {
            const QSize box = room.pixelsFor(i, count, videoSize.expandedTo({1, 1}));
            if (std::exchange(boxes[i], box) == box) continue;
            videos[i] = decodeVideo(entries[i].video, box, memoryBudget / (i == room.enlarged ? 1 : count));
            videos[i].caption = toQt(entries[i].caption);
        }
    }
};

VideoFolderView::VideoFolderView(QWidget* parent)
    : VideoGrid(parent), work_(new AsyncTask(this)), settled_(new QTimer(this)) {
    settled_->setSingleShot(true);
    connect(settled_, &QTimer::timeout, this, &VideoFolderView::load);
    connect(this, &VideoGrid::roomChanged, this, [this] {
        if (shown_ && !folder_.empty()) settled_->start(resizePauseMs);
    });
}

void VideoFolderView::play(const fs::path& folder) {
    folder_ = folder;
    work_->cancel();
    if (!folder.empty()) return load();
    content_.reset();
    setVideos({});
}

void VideoFolderView::showEvent(QShowEvent* /*event*/) {
    shown_ = true;
    load();
}

void VideoFolderView::hideEvent(QHideEvent* /*event*/) {
    shown_ = false;
    settled_->stop();
    work_->cancel();
}

void VideoFolderView::load() {
    settled_->stop();
    if (folder_.empty() || !shown_) return;
    work_->run(
        [folder = folder_, space = room(), before = content_](const std::stop_token& stop) {
            const bool isSame =
                before && before->folder == folder && before->stamp == previewLastModified(folder);
            auto content = std::make_shared<Content>(isSame ? *before : Content::list(folder));
            content->fit(space, stop);
            return content;
        },
        [this](std::shared_ptr<const Content> content) {
            content_ = std::move(content);
            setVideos(content_->videos);
            Q_EMIT loaded();
        },
        [this](const QString& reason) {
            content_.reset();
            setVideos({Video{.caption = pathToQt(folder_.filename()), .errorString = reason}});
            Q_EMIT loaded();
        });
}

}  // namespace reelsmith
