#pragma once

#include <set>
#include <vector>

#include "trainer/base/files.h"

namespace reelsmith {

enum class Wanted : uint8_t {
    Model,      ///< a diffusers pipeline, an original ModelScope release, one network, or one file
    Tokenizer,  ///< only the files of the tokenizer in that folder
};

struct Selection {
    /// Each comes before those that it needs. Added to a snapshot from the last to the first, they never
    /// look complete before they are.
    std::vector<std::string> files;
    bool complete = true;  ///< nothing that the layout calls for is absent
};

/// Which of a repository's `files` make up what is `wanted` at `path`, with one variant of each network's
/// weights. `fetch` gives a local copy of a file that says what else is needed.
Selection selectFiles(const std::set<std::string>& files, const std::string& path, Wanted wanted,
                      const std::function<fs::path(const std::string&)>& fetch);

}  // namespace reelsmith
