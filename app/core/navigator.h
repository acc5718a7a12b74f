#pragma once

#include <QObject>

#include <functional>

#include "trainer/base/io/files.h"

namespace reelsmith {

/// In the order of the sidebar.
enum class Page : uint8_t { Start, Data, Configure, Launch, Watch, Review, Compare, Ship };

/// Carries a page's requests to the window and to other pages, so that it depends on neither.
class Navigator : public QObject {
    Q_OBJECT
public:
    using QObject::QObject;

    void show(Page page) { Q_EMIT pageRequested(page); }
    /// Shows the previews (Review) or the checkpoint (Ship) of one step of the watched run.
    void show(Page page, int64_t step);
    /// Shows the draft's first problem on the Configure page.
    void showProblems();
    /// A temporary message in the status bar.
    void showMessage(const QString& text) { Q_EMIT messageRequested(text); }

    /// Starts to open a config, a dataset or a run folder. `onOpened` is not called if that fails, is
    /// cancelled, or is superseded by another open.
    void open(const fs::path& path, const std::function<void()>& onOpened = {}) {
        Q_EMIT openRequested(path, onOpened);
    }
    /// Opens `text` as an untitled config; `file` names it and anchors its relative paths. False if the user
    /// keeps unsaved edits instead.
    bool openUntitled(const std::string& text, const fs::path& file);

Q_SIGNALS:
    void pageRequested(reelsmith::Page page);
    /// These two follow pageRequested(), so the page exists by then.
    void stepRequested(reelsmith::Page page, int64_t step);
    void problemsRequested();
    void messageRequested(const QString& text);
    void openRequested(const fs::path& path, const std::function<void()>& onOpened);
    void openUntitledRequested(const std::string& text, const fs::path& file, bool* opened);
    /// These three ask for a file dialog.
    void openConfigRequested();
    void openDataRequested();
    void openRunRequested();
};

}  // namespace reelsmith
