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

    /// Relative paths are rewritten where they would resolve differently from `file`.
    void saveAs(const fs::path& file);
    /// Whether `content` is what the file had when it was opened or last saved.
    bool isAsSaved(const std::string& content) const;
    /// Replaces the text with the file's new content, as one undo step.
    void reload(const std::string& content);

    // Each of these is one undo step.
    void setText(std::string text);
    void set(const std::string& key, const RawValue& entry);
    /// Takes the setting out of the text, so that its default applies.
    void reset(const std::string& key);

    // Keystrokes in one setting or line merge into one undo step, until endTyping().
    void typeText(std::string text, int line);
    void type(const std::string& key, const RawValue& entry);
    void endTyping() { ++typingSession_; }

    /// Every edit since the config was opened.
    QUndoStack* undoStack() const { return undoStack_; }

    /// Adds the problems that the engine's check found. The next edit clears them.
    void reportProblems(const std::vector<Problem>& problems);
    /// Clears those, and probes the paths again on a worker thread.
    void refreshPaths();
    /// Likewise on this thread. Returns the config, or emits validationFailed() if there are problems.
    std::optional<Config> validConfig();

    const std::string& text() const { return text_; }
    /// Relative paths are resolved against its folder.
    const fs::path& file() const { return file_; }
    bool isUntitled() const { return isUntitled_; }
    bool isModified() const { return text_ != savedText_; }
    const ParsedConfig& parsed() const { return parsed_; }
    const std::vector<Problem>& problems() const { return parsed_.problems; }
    /// The entries as of the last open or save.
    const std::map<std::string, RawValue>& savedEntries() const { return savedEntries_; }
    /// The resolved value of a path setting; empty if there is none.
    std::string resolvedPath(const std::string& key) const;

Q_SIGNALS:
    void changed();
    /// Another config has replaced this one. Emitted after changed().
    void opened();
    void validationFailed();

private:
    class EditCommand;

    void load(const std::string& text, const fs::path& file, bool isUntitled);
    /// Edits with the same `mergeKey` merge, unless it is empty.
    void pushEdit(std::string text, const QString& title, const QString& mergeKey);
    void editSetting(const std::string& key, const RawValue* entry, const QString& mergeKey);
    void apply(std::string text);
    void parse();
    void markSaved();

    QUndoStack* undoStack_;
    PathProbe* paths_;
    fs::path file_;
    bool isUntitled_ = false;
    bool usesCrlf_ = false;
    int typingSession_ = 0;
    std::string text_;
    std::string savedText_;
    std::map<std::string, RawValue> savedEntries_;
    std::vector<Problem> reported_;
    ParsedConfig parsed_;
};

}  // namespace reelsmith
