#pragma once

#include "trainer/dataset/captions/file_patch.h"

namespace reelsmith {

/// A list or a caption file, as it would be in UTF-8.
struct Conversion {
    std::string file;
    std::optional<FilePatch> patch;  ///< none if it cannot be converted
    /// The lines that change, as they will read, or else why it cannot be converted.
    std::string preview;
};

/// Reads `file` as text in `encoding`, and writes nothing. Line ends stay as they are.
Conversion planConversion(const std::string& file, const std::string& encoding);

}  // namespace reelsmith
