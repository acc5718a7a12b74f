#pragma once

#include <map>
#include <string>
#include <vector>

#include "trainer/base/io/files.h"

namespace reelsmith {

/// A model's files other than its weights: the configs of its networks and scheduler, and its tokenizers.
/// Independent of their location.
struct ModelDescription {
    struct Part {
        std::string name;  ///< "vae/config.json"; the folder is only for messages
        /// A config's fields as JSON, or a checksum of any other file.
        std::map<std::string, std::string> fields;
    };

    /// Records the files that `open` reads.
    static ModelDescription of(const std::function<void()>& open);

    /// Describes one difference from `earlier`, or is empty. Files that `earlier` lacks are ignored, since a
    /// later release may read more of them.
    std::string changeSince(const ModelDescription& earlier) const;

    std::vector<Part> parts;
};

}  // namespace reelsmith
