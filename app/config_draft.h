#pragma once

#include <QObject>

#include "trainer/config/loader.h"

namespace reelsmith {

/// The config being edited. Its text is the truth; the form and the problems are derived from it.
class ConfigDraft : public QObject {
    Q_OBJECT
public:
    using QObject::QObject;

    /// Throws BadInput if the file cannot be read. What it says may be faulty.
    void open(const fs::path& file);
    /// As open(), but it will not be saved back there: for a preset, or for the record of a run.
    void openCopy(const fs::path& file, const std::string& name);

    /// As openCopy(), for a text that is in no file. `file` names it and anchors its paths.
    void openUnsaved(const std::string& text, const fs::path& file) { load(text, file, true); }

    /// Relative paths are rewritten if they would otherwise lead somewhere else from `file`.
    void saveAs(const fs::path& file);

    void setText(std::string text);
    void set(const std::string& key, const Entry& entry);
    /// Adds what the engine's check found, until the next edit.
    void reportProblems(const std::vector<Problem>& problems);

    const std::string& text() const { return text_; }
    /// What relative paths start from.
    const fs::path& file() const { return file_; }
    bool isCopy() const { return isCopy_; }
    bool isModified() const { return text_ != savedText_; }
    const ParsedConfig& parsed() const { return parsed_; }
    const std::vector<Problem>& problems() const { return parsed_.problems; }
    /// Where a path setting leads, or nothing.
    std::string resolvedPath(const std::string& key) const;

Q_SIGNALS:
    void changed();

private:
    void load(const std::string& text, const fs::path& file, bool isCopy);

    fs::path file_;
    bool isCopy_ = false;
    bool windowsLines_ = false;
    std::string text_;
    std::string savedText_;
    ParsedConfig parsed_;
};

}  // namespace reelsmith
