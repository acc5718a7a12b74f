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
    fs::file_time_type lastModified;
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

    /// Decodes the videos that do not yet have the size that `tileGeometry` gives them.
    void fit(const Geometry& tileGeometry, const std::stop_token& stop) {
        const qsizetype count = videos.size();
        for (qsizetype i = 0; i < count && !stop.stop_requested(); ++i) {
            const QSize box = tileGeometry.pixelsFor(i, count, videoSize.expandedTo({1, 1}));
            if (std::exchange(boxes[i], box) == box) continue;
            videos[i] =
                decodeVideo(entries[i].video, box, memoryBudget / (i == tileGeometry.enlarged ? 1 : count));
            videos[i].caption = toQt(entries[i].caption);
        }
    }
};

VideoFolderView::VideoFolderView(QWidget* parent)
    : VideoGrid(parent), loadTask_(new AsyncTask(this)), debounceTimer_(new QTimer(this)) {
    debounceTimer_->setSingleShot(true);
    connect(debounceTimer_, &QTimer::timeout, this, &VideoFolderView::load);
    connect(this, &VideoGrid::tileGeometryChanged, this, [this] {
        if (shown_ && !folder_.empty()) debounceTimer_->start(resizePauseMs);
    });
}

void VideoFolderView::play(const fs::path& folder) {
    folder_ = folder;
    loadTask_->cancel();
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
    debounceTimer_->stop();
    loadTask_->cancel();
}

void VideoFolderView::load() {
    debounceTimer_->stop();
    if (folder_.empty() || !shown_) return;
    loadTask_->run(
        [folder = folder_, geometry = tileGeometry(), before = content_](const std::stop_token& stop) {
            const bool isSame =
                before && before->folder == folder && before->lastModified == previewLastModified(folder);
            auto content = std::make_shared<Content>(isSame ? *before : Content::list(folder));
            content->fit(geometry, stop);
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
