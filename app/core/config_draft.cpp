#include "app/core/config_draft.h"

#include "app/core/path_probe.h"
#include "trainer/base/text/strings.h"
#include "trainer/config/yaml/document.h"
#include "trainer/recipes/catalog/catalog.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {
namespace {

constexpr int undoLimit = 1000;

/// None if `setting` takes no paths, or `entry` is not valid.
TextList writtenPaths(const Setting& setting, const RawValue& entry) try {
    return setting.hasPaths() ? pathsIn(setting.parse(entry)) : TextList();
} catch (const BadInput&) {
    return {};
}

/// Rewrites the relative paths of `text`, a config at `from`, so that they keep their targets at `to`.
std::string rebasePaths(std::string text, const fs::path& from, const fs::path& to) {
    if (from.parent_path() == to.parent_path()) return text;
    const ParsedConfig parsed = parseConfig(recipeCatalog(), text, from);
    for (const auto& [key, entry] : parsed.entries) {
        const Setting& setting = *parsed.schema->find(key);
        TextList paths = writtenPaths(setting, entry);
        bool hasChanged = false;
        for (std::string& path : paths) {
            const std::string target = resolvePath(path, from.parent_path());
            if (target == resolvePath(path, to.parent_path())) continue;
            path = target;
            hasChanged = true;
        }
        if (hasChanged)
            text = withSetting(text, key, setting.isList() ? RawValue(paths) : RawValue(paths.front()));
    }
    return text;
}

}  // namespace

class ConfigDraft::EditCommand : public QUndoCommand {
public:
    EditCommand(ConfigDraft* draft, std::string after, const QString& title, QString mergeKey)
        : QUndoCommand(title),
          draft_(draft),
          file_(draft->file_),
          before_(draft->text_),
          after_(std::move(after)),
          mergeKey_(std::move(mergeKey)),
          typingSession_(draft->typingSession_) {}

    void undo() override {
        draft_->endTyping();
        restore(before_);
    }
    void redo() override { restore(after_); }
    int id() const override { return mergeKey_.isEmpty() ? -1 : 1; }

    bool mergeWith(const QUndoCommand* command) override {
        const auto* next = dynamic_cast<const EditCommand*>(command);
        if (next->mergeKey_ != mergeKey_ || next->typingSession_ != typingSession_) return false;
        after_ = next->after_;
        setObsolete(after_ == before_);
        return true;
    }

private:
    /// The config may since have been saved in another folder.
    void restore(const std::string& text) const {
        try {
            draft_->apply(rebasePaths(text, file_, draft_->file_));
        } catch (const BadInput&) {
            draft_->apply(text);  // a path that no longer resolves is reported as a problem
        }
    }

    ConfigDraft* draft_;
    fs::path file_;
    std::string before_;
    std::string after_;
    QString mergeKey_;
    int typingSession_;
};

ConfigDraft::ConfigDraft(QObject* parent)
    : QObject(parent), undoStack_(new QUndoStack(this)), paths_(new PathProbe(this)) {
    undoStack_->setUndoLimit(undoLimit);
    connect(paths_, &PathProbe::changed, this, [this] {
        parse();
        Q_EMIT changed();
    });
}

void ConfigDraft::load(const std::string& text, const fs::path& file, bool isUntitled) {
    file_ = file;
    isUntitled_ = isUntitled;
    usesCrlf_ = text.find("\r\n") != std::string::npos;
    text_ = normalizeLineEnds(text);
    undoStack_->clear();
    paths_->clearCache();
    markSaved();
    Q_EMIT opened();
}

void ConfigDraft::saveAs(const fs::path& file) {
    const fs::path target = fs::absolute(file);
    std::string text = rebasePaths(text_, file_, target);
    writeAtomically(target, usesCrlf_ ? replaceAll(text, "\n", "\r\n") : text);
    file_ = target;
    isUntitled_ = false;
    text_ = std::move(text);
    undoStack_->setClean();
    markSaved();
}

bool ConfigDraft::isAsSaved(const std::string& content) const {
    return normalizeLineEnds(content) == savedText_;
}

void ConfigDraft::reload(const std::string& content) {
    usesCrlf_ = content.find("\r\n") != std::string::npos;
    pushEdit(normalizeLineEnds(content), tr("reload"), {});
    undoStack_->setClean();
    markSaved();
}

void ConfigDraft::markSaved() {
    savedText_ = text_;
    parse();
    savedEntries_ = parsed_.entries;
    refreshPaths();
}

void ConfigDraft::setText(std::string text) {
    pushEdit(std::move(text), tr("edit of the YAML"), {});
}

void ConfigDraft::typeText(std::string text, int line) {
    pushEdit(std::move(text), tr("typing"), QString::number(line));
}

void ConfigDraft::set(const std::string& key, const RawValue& entry) {
    editSetting(key, &entry, {});
}

void ConfigDraft::type(const std::string& key, const RawValue& entry) {
    editSetting(key, &entry, toQt(key));
}

void ConfigDraft::reset(const std::string& key) {
    editSetting(key, nullptr, {});
}

void ConfigDraft::editSetting(const std::string& key, const RawValue* entry, const QString& mergeKey) {
    try {
        pushEdit(entry != nullptr ? withSetting(text_, key, *entry) : withoutSetting(text_, key),
                 (entry != nullptr ? tr("change of %1") : tr("reset of %1")).arg(toQt(key)), mergeKey);
    } catch (const BadInput& error) {
        reported_ = {{.key = key, .message = error.what()}};
        parse();
        Q_EMIT changed();
    }
}

void ConfigDraft::pushEdit(std::string text, const QString& title, const QString& mergeKey) {
    if (text != text_) undoStack_->push(new EditCommand(this, std::move(text), title, mergeKey));
}

void ConfigDraft::apply(std::string text) {
    text_ = std::move(text);
    refreshPaths();
}

void ConfigDraft::refreshPaths() {
    reported_.clear();
    parse();
    paths_->refresh();
    Q_EMIT changed();
}

std::optional<Config> ConfigDraft::validConfig() {
    reported_.clear();
    paths_->refreshNow();
    parse();
    Q_EMIT changed();
    if (problems().empty()) return parsed_.config;
    Q_EMIT validationFailed();
    return std::nullopt;
}

void ConfigDraft::parse() {
    paths_->clearPaths();
    parsed_ =
        parseConfig(recipeCatalog(), text_, file_, {}, [this](const std::string& path, const fs::path&) {
            return paths_->addPath(path, file_.parent_path());
        });
    for (const auto& [key, entry] : parsed_.entries) {
        const Setting& setting = *parsed_.schema->find(key);
        if (setting.type == SettingType::OutputPath) continue;
        for (const std::string& path : writtenPaths(setting, entry)) {
            std::string errorString = paths_->status(path, file_.parent_path()).errorString;
            if (!errorString.empty())
                parsed_.problems.push_back(
                    {{file_.string(), settingLines(text_)[key]}, key, std::move(errorString)});
        }
    }
    parsed_.problems.insert(parsed_.problems.end(), reported_.begin(), reported_.end());
}

// The engine was given the resolved config, so its line numbers are replaced by those of this text.
void ConfigDraft::reportProblems(const std::vector<Problem>& problems) {
    for (const Problem& problem : problems) {
        const bool known = parsed_.config && parsed_.schema->find(problem.key) != nullptr;
        reported_.push_back(known ? parsed_.config->problem(problem.key, problem.message)
                                  : Problem{.key = problem.key, .message = problem.message});
    }
    parse();
    Q_EMIT changed();
}

std::string ConfigDraft::resolvedPath(const std::string& key) const {
    const auto entry = parsed_.entries.find(key);
    if (entry == parsed_.entries.end() || !parsed_.schema->find(key)->isPath()) return {};
    const auto* path = std::get_if<std::string>(&entry->second);
    return path == nullptr ? "" : paths_->status(*path, file_.parent_path()).resolved;
}

}  // namespace reelsmith
