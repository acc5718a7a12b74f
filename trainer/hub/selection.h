#pragma once

#include <optional>
#include <set>
#include <vector>

#include "trainer/base/io/files.h"

namespace reelsmith {

/// What is read of a diffusers pipeline, an original release, one network or one file.
struct DownloadFilter {
    /// Those whose weights or vocabulary are read, by their names in diffusers; by default all. A lone
    /// network counts as any part.
    std::optional<std::set<std::string>> components;
    bool tokenizerOnly = false;  ///< that in the folder itself

    static DownloadFilter configs() { return {std::set<std::string>()}; }
    static DownloadFilter part(const std::string& name) { return {std::set{name}}; }
    static DownloadFilter tokenizer() { return {.tokenizerOnly = true}; }

    bool has(const std::string& name) const { return !components || components->contains(name); }
};

struct Selection {
    /// Each comes before those that it needs. Added to a snapshot from the last to the first, they never
    /// look complete before they are.
    std::vector<std::string> files;
    /// Those of `files` that describe the others, and may be added before them.
    std::set<std::string> configs;
    bool complete = true;  ///< nothing that the layout calls for is absent
    /// A network's folder that has no weights, or several that could be meant.
    std::optional<std::string> ambiguousFolder;
};

/// Which of a repository's `files` make up what is `filter` at `path`, with one variant of each network's
/// weights. `fetch` gives a local copy of a config that says what else is needed.
Selection selectFiles(const std::set<std::string>& files, const std::string& path,
                      const DownloadFilter& filter, const std::function<fs::path(const std::string&)>& fetch);

}  // namespace reelsmith
