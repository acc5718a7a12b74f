#pragma once

#include <fmt/ranges.h>

#include "tests/support/imports.h"
#include "trainer/base/text/strings.h"

namespace reelsmith::testing {

/// Files, of which the first is imported. "@" stands for their folder, in them and in what is read back.
struct WanImport {
    using Files = std::vector<std::pair<std::string, std::string>>;

    explicit WanImport(const Files& files, const TextList& arguments = {}) {
        for (const auto& [name, text] : files)
            scratch.write(name, replaceAll(text, "@", scratch.path().string()));
        result = importConfig(scratch / files.front().first, arguments, scratch / "job.yaml");
    }

    /// The values of the space-separated `settings` as they are written, with "-" for one that is left out.
    std::string values(std::string_view settings) const {
        const ParsedConfig parsed = parseConfig(recipeCatalog(), result.yaml, scratch / "job.yaml");
        TextList all;
        for (const std::string& key : split(settings, ' ')) {
            if (parsed.schema->find(key) == nullptr) throw std::logic_error("no setting is called " + key);
            const auto entry = parsed.entries.find(key);
            const RawValue value = entry == parsed.entries.end() ? "-" : entry->second;
            const auto* text = std::get_if<std::string>(&value);
            all.push_back(text != nullptr ? *text
                                          : fmt::format("[{}]", fmt::join(std::get<TextList>(value), "|")));
        }
        return shortened(fmt::format("{}", fmt::join(all, " ")));
    }

    std::string sources() const { return result.sources ? shortened(result.sources->text) : ""; }

    std::string keys(ImportNote::Kind kind) const {
        TextList all;
        for (const ImportNote& note : result.notes) {
            if (note.kind == kind) all.push_back(note.key);
        }
        return fmt::format("{}", fmt::join(all, " "));
    }

    std::string unresolved() const {
        TextList all;
        all.reserve(result.unresolved.size());
        for (const Problem& problem : result.unresolved) all.push_back(problem.key);
        return fmt::format("{}", fmt::join(all, " "));
    }

    std::string shortened(const std::string& text) const {
        return replaceAll(text, scratch.path().string(), "@");
    }

    Scratch scratch;
    ImportedConfig result;
};

/// `text` with `from`, which it must have, replaced.
inline std::string edited(const std::string& text, const std::string& from, const std::string& to) {
    if (text.find(from) == std::string::npos) throw std::logic_error("the text has no " + from);
    return replaceAll(text, from, to);
}

}  // namespace reelsmith::testing
