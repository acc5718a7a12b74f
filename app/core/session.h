#pragma once

#include "app/core/config_draft.h"
#include "app/core/run_monitor.h"

namespace reelsmith {

class Launcher;
class Machine;

/// In the order of a day's work.
enum class Page : uint8_t { Start, Data, Configure, Launch, Watch, Review, Compare, Ship };

/// What one window has open, and the way for its pages to reach each other.
class Session : public QObject {
    Q_OBJECT
public:
    explicit Session(QObject* parent = nullptr);

    /// Its file() is empty until a config or a run has been opened.
    ConfigDraft* draft() const { return draft_; }
    RunMonitor* monitor() const { return monitor_; }
    Machine* machine() const { return machine_; }
    Launcher* launcher() const { return launcher_; }

    /// The draft's config, or nothing after showing what is wrong with it.
    std::optional<Config> validConfig();
    void showProblems();

    void show(Page page) { Q_EMIT pageRequested(page); }
    /// Shows the previews (Review) or the checkpoint (Ship) of one step of the watched run.
    void show(Page page, int64_t step);
    /// A config, a dataset or a run folder, after offering to save unsaved edits.
    void open(const fs::path& path) { Q_EMIT openRequested(path); }
    /// Likewise for `text`, as a config that has not been saved. `file` names it and anchors its paths.
    void openUntitled(const std::string& text, const fs::path& file) { Q_EMIT unsavedRequested(text, file); }
    /// A passing line in the status bar.
    void showMessage(const QString& text) { Q_EMIT notice(text); }

Q_SIGNALS:
    void pageRequested(reelsmith::Page page);
    /// These two follow pageRequested(), so the page exists by then.
    void stepRequested(reelsmith::Page page, int64_t step);
    void problemsRequested();
    void openRequested(const fs::path& path);
    void unsavedRequested(const std::string& text, const fs::path& file);
    void notice(const QString& text);
    /// Asks for a file or folder to open; for the buttons of pages that have nothing to show.
    void openConfigRequested();
    void openDataRequested();
    void openRunRequested();

private:
    ConfigDraft* draft_;
    RunMonitor* monitor_;
    Machine* machine_;
    Launcher* launcher_;
};

}  // namespace reelsmith
