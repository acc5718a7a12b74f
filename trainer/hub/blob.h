#pragma once

#include <cstdint>

#include "trainer/base/io/files.h"

namespace reelsmith {

/// The content of a file on the Hub.
struct Blob {
    std::string hash;  ///< SHA-256 for a large file, and Git's SHA-1 for a small one
    int64_t size;

    bool hasValidHash() const;
    /// Reads all of `file` to compare it.
    bool matches(const fs::path& file) const;
};

}  // namespace reelsmith
