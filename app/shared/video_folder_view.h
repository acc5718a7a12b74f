#pragma once

#include "app/core/async/async_task.h"
#include "trainer/base/io/files.h"
#include "widgets/video/video_grid.h"

namespace reelsmith {

/// Loops the videos of a folder that has an index.json. They are decoded in the background, at the size at
/// which they are shown, and only while the view is. setPlaceholder() gives the text for when there are none.
class VideoFolderView : public VideoGrid {
    Q_OBJECT
public:
    explicit VideoFolderView(QWidget* parent = nullptr);

    /// Empty for none. The previous videos stay until these are decoded.
    void play(const fs::path& folder);

Q_SIGNALS:
    /// videos() are those of the folder last given to play(), or hold the error.
    void loaded();

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    struct Content;
    void load();

    fs::path folder_;
    std::shared_ptr<const Content> content_;
    AsyncTask* loadTask_;
    QTimer* debounceTimer_;
    bool shown_ = false;  ///< unlike isVisible(), false while the window is minimised
};

}  // namespace reelsmith
