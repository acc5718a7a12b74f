#pragma once

#include "app/core/async/thread_pool.h"
#include "app/core/navigator.h"
#include "app/pages/review/preview_table.h"
#include "app/pages/review/wipe_pane.h"

namespace reelsmith {

/// Asks where to save previews, and writes them off the GUI thread, one file at a time.
class VideoSaver : public QObject {
    Q_OBJECT
public:
    VideoSaver(Navigator* navigator, QWidget* page);

    void saveVideo(const PreviewTable& table, const PromptKey& prompt, int64_t step);
    /// For a long run, takes steps spread evenly from the first to the last.
    void saveRow(const PreviewTable& table, const PromptKey& prompt);
    void saveWipe(const WipePane& wipe);
    bool isBusy() const { return !target_.empty(); }

Q_SIGNALS:
    void busyChanged();

private:
    void save(const PromptKey& prompt, const std::string& suffix, std::function<void(const fs::path&)> write,
              const QString& remark = {});
    void report(const ErrorMessage& error, const QString& remark);

    Navigator* navigator_;
    QWidget* page_;
    fs::path target_;
    QThreadPool writer_;  ///< its destructor waits, so that closing the window does not lose the file
};

}  // namespace reelsmith
