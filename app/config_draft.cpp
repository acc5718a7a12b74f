#include "app/config_draft.h"

#include "trainer/base/strings.h"
#include "trainer/config/document.h"
#include "trainer/recipes/catalog/catalog.h"

namespace reelsmith {

void ConfigDraft::open(const fs::path& file) {
    load(readText(file, largestConfig), fs::absolute(file), false);
}

void ConfigDraft::openCopy(const fs::path& file, const std::string& name) {
    load(readText(file, largestConfig), fs::absolute(file).replace_filename(name + ".yaml"), true);
}

void ConfigDraft::load(const std::string& text, const fs::path& file, bool isCopy) {
    file_ = file;
    isCopy_ = isCopy;
    windowsLines_ = text.find("\r\n") != std::string::npos;
    savedText_ = replaceAll(replaceAll(text, "\r\n", "\n"), "\r", "\n");
    setText(savedText_);
}

void ConfigDraft::saveAs(const fs::path& file) {
    const fs::path target = fs::absolute(file);
    std::string text = text_;
    for (const auto& [key, entry] : parsed_.entries) {
        const std::string meant = resolvedPath(key);
        if (!meant.empty() && meant != resolvePath(std::get<std::string>(entry), target.parent_path())) {
            text = withSetting(text, key, meant);
        }
    }
    writeAtomically(target, windowsLines_ ? replaceAll(text, "\n", "\r\n") : text);
    file_ = target;
    isCopy_ = false;
    savedText_ = text;
    setText(text);
}

void ConfigDraft::setText(std::string text) {
    text_ = std::move(text);
    parsed_ = parseConfig(recipeCatalog(), text_, file_);
    if (parsed_.config) parsed_.problems = parsed_.config->missingPaths();
    Q_EMIT changed();
}

void ConfigDraft::set(const std::string& key, const Entry& entry) {
    try {
        setText(withSetting(text_, key, entry));
    } catch (const BadInput& error) {
        parsed_.problems.push_back({.key = key, .message = error.what()});
        Q_EMIT changed();
    }
}

// The engine was given the resolved config, so its line numbers are replaced by those of this text.
void ConfigDraft::reportProblems(const std::vector<Problem>& problems) {
    for (const Problem& problem : problems) {
        const bool known = parsed_.config && parsed_.schema->find(problem.key) != nullptr;
        parsed_.problems.push_back(known ? parsed_.config->problem(problem.key, problem.message)
                                         : Problem{.key = problem.key, .message = problem.message});
    }
    Q_EMIT changed();
}

std::string ConfigDraft::resolvedPath(const std::string& key) const {
    const auto entry = parsed_.entries.find(key);
    if (entry == parsed_.entries.end() || !parsed_.schema->find(key)->isPath()) return {};
    const auto* path = std::get_if<std::string>(&entry->second);
    return path == nullptr ? "" : resolvePath(*path, file_.parent_path());
}

}  // namespace reelsmith
