#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "trainer/base/io/files.h"

namespace reelsmith {

/// A rank's place among all, and among those of its machine.
struct WorldInfo {
    int rank = 0;
    int size = 1;
    int localRank = 0;
    int localSize = 1;

    /// This rank's run of `count` things, as the first and one past the last. Low ranks get any extra.
    std::pair<int64_t, int64_t> share(int64_t count) const;
};

/// What torchrun, srun or our own supervisor says about the group that it has started.
struct LaunchInfo {
    int rank = 0;
    int size = 1;
    std::optional<int> localRank;
    std::string machine;  ///< the same for the ranks of one machine
    bool isSingleNode = false;
    std::string host;  ///< of the store
    uint16_t port = 0;
    bool useAgentStore = false;  ///< or else rank 0 opens it
    std::string attempt;         ///< keeps restarts apart in a store that outlives them
    std::string sizeVariable;    ///< that the size comes from, if any
};

using Environment = std::function<std::optional<std::string>(const char* name)>;

/// Nothing if this process is not one of a group. Throws BadInput for variables that make no sense.
std::optional<LaunchInfo> detectLaunch(const Environment& environment = environmentVariable);

}  // namespace reelsmith
