#pragma once

#include <map>
#include <string>
#include <vector>

#include "trainer/base/io/files.h"

namespace reelsmith {

/// What a model's files say besides its tensors: the configs of its networks and its scheduler, and its
/// tokenizers. It does not depend on where they lie.
struct ModelDescription {
    struct Part {
        std::string name;  ///< "vae/config.json"; the folder is only for messages
        /// A config's fields as JSON, or a checksum of any other file.
        std::map<std::string, std::string> fields;
    };

    /// From the files that `open` reads.
    static ModelDescription of(const std::function<void()>& open);

    /// In words, something of `earlier` that is not so here. Empty if there is nothing. Parts that `earlier`
    /// lacks do not count, since a later release may read more files.
    std::string changeSince(const ModelDescription& earlier) const;

    std::vector<Part> parts;
};

}  // namespace reelsmith
