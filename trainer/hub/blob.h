#pragma once

#include <cstdint>

#include "trainer/base/io/files.h"

namespace reelsmith {

/// The content of a file on the Hub.
struct Blob {
    std::string hash;  ///< the ETag: SHA-256 for an LFS file, and otherwise Git's SHA-1
    int64_t size;

    bool hasValidHash() const;
    /// Reads all of `file` to compare it.
    bool matches(const fs::path& file) const;
};

}  // namespace reelsmith
