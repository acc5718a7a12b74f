#pragma once

#include <QObject>
#include <QUndoStack>

#include "trainer/config/loader.h"

namespace reelsmith {

class PathProbe;

/// The config being edited. The form and the problems are derived from its text. Only saveAs() and
/// validConfig() access the disk: otherwise a missing path joins the problems once a worker has found it.
class ConfigDraft : public QObject {
    Q_OBJECT
public:
    explicit ConfigDraft(QObject* parent = nullptr);

    /// `text` is the content of the absolute path `file`, and may be invalid.
    void open(const std::string& text, const fs::path& file) { load(text, file, false); }
    /// For a text that will not be saved back to `file`, which only names it and anchors its relative paths.
    void openUntitled(const std::string& text, const fs::path& file) { load(text, file, true); }

    /// Relative paths are rewritten if they would otherwise lead somewhere else from `file`.
    void saveAs(const fs::path& file);
    /// Whether `content` is what the file had when it was opened or last saved.
    bool isAsSaved(const std::string& content) const;
    /// Takes what the file has now, as one step of the history.
    void reload(const std::string& content);

    // Each of these is one step of the history.
    void setText(std::string text);
    void set(const std::string& key, const RawValue& entry);
    /// Takes the setting out of the text, so that its default applies.
    void reset(const std::string& key);

    // Keystrokes, which make one step for as long as they stay in one setting or line, until endTyping().
    void typeText(std::string text, int line);
    void type(const std::string& key, const RawValue& entry);
    void endTyping() { ++burst_; }

    /// Every edit since the config was opened.
    QUndoStack* history() const { return history_; }

    /// Adds what the engine's check found, until the next edit.
    void reportProblems(const std::vector<Problem>& problems);
    /// Clears those, and probes the paths again on a worker thread.
    void refreshPaths();
    /// Likewise on this thread. Returns the config, or emits validationFailed() if there are problems.
    std::optional<Config> validConfig();

    const std::string& text() const { return text_; }
    /// What relative paths start from.
    const fs::path& file() const { return file_; }
    bool isUntitled() const { return isUntitled_; }
    bool isModified() const { return text_ != savedText_; }
    const ParsedConfig& parsed() const { return parsed_; }
    const std::vector<Problem>& problems() const { return parsed_.problems; }
    /// What was written when the config was opened or last saved.
    const std::map<std::string, RawValue>& savedEntries() const { return savedEntries_; }
    /// Where a path setting leads, or nothing.
    std::string resolvedPath(const std::string& key) const;

Q_SIGNALS:
    void changed();
    /// Another config has taken this one's place. Follows changed().
    void opened();
    void validationFailed();

private:
    class Edit;

    void load(const std::string& text, const fs::path& file, bool isUntitled);
    /// Edits with the same `place` merge, unless it is empty.
    void record(std::string text, const QString& title, const QString& place);
    void editSetting(const std::string& key, const RawValue* entry, const QString& place);
    void apply(std::string text);
    void parse();
    void markSaved();

    QUndoStack* history_;
    PathProbe* paths_;
    fs::path file_;
    bool isUntitled_ = false;
    bool windowsLines_ = false;
    int burst_ = 0;
    std::string text_;
    std::string savedText_;
    std::map<std::string, RawValue> savedEntries_;
    std::vector<Problem> reported_;
    ParsedConfig parsed_;
};

}  // namespace reelsmith
