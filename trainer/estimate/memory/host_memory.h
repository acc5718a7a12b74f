#pragma once

#include <optional>

#include "trainer/base/io/files.h"

namespace reelsmith {

/// The machine's memory, or a container's share of it.
struct HostMemory {
    int64_t totalBytes = 0;            ///< 0 if unknown
    std::optional<int64_t> freeBytes;  ///< what this process can add to its own without swapping

    /// `root` has proc and sys.
    static HostMemory read(const fs::path& root = "/");
};

}  // namespace reelsmith
