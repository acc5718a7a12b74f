#pragma once

#include <optional>
#include <set>
#include <vector>

#include "trainer/base/io/files.h"

namespace reelsmith {

/// Which files to download of a diffusers pipeline, an original release, one model or one file.
struct DownloadFilter {
    /// The pipeline components whose weights or vocabulary are needed, by their diffusers names; by default
    /// all. A standalone model counts as any component.
    std::optional<std::set<std::string>> components;
    bool tokenizerOnly = false;  ///< the tokenizer in the folder itself

    static DownloadFilter configs() { return {std::set<std::string>()}; }
    static DownloadFilter part(const std::string& name) { return {std::set{name}}; }
    static DownloadFilter tokenizer() { return {.tokenizerOnly = true}; }

    bool has(const std::string& name) const { return !components || components->contains(name); }
};

struct Selection {
    /// Each file precedes those that it refers to. Downloaded in reverse order, a snapshot never looks
    /// complete before it is.
    std::vector<std::string> files;
    /// The configs among `files`, which may be downloaded first.
    std::set<std::string> configs;
    bool complete = true;  ///< nothing that the layout calls for is absent
    /// A model folder that has no weights, or several candidates.
    std::optional<std::string> ambiguousFolder;
};

/// Selects the `files` that `filter` needs at `path`, with one variant of each model's weights. `fetch`
/// returns a local copy of a config that lists further files.
Selection selectFiles(const std::set<std::string>& files, const std::string& path,
                      const DownloadFilter& filter, const std::function<fs::path(const std::string&)>& fetch);

}  // namespace reelsmith
