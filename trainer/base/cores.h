#pragma once

#include <optional>
#include <vector>

#include "trainer/base/io/files.h"

namespace reelsmith {

/// The folders of this process's control group and of those above it, in the unified hierarchy and in version
/// 1's for `controller`. Some may not exist. `root` has proc and sys.
std::vector<fs::path> controlGroupFolders(std::string_view controller, const fs::path& root = "/");

/// The limits on the processor time that this process can use, in cores.
struct Cores {
    int affinity = 1;
    std::optional<int> quota;  ///< the lowest of its control groups', rounded up

    /// `root` has proc and sys.
    static Cores read(const fs::path& root = "/");
};

}  // namespace reelsmith
