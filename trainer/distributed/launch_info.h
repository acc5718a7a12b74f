#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "trainer/base/io/files.h"

namespace reelsmith {

/// A rank's position in the world and on its node: RANK, WORLD_SIZE, LOCAL_RANK and LOCAL_WORLD_SIZE.
struct WorldInfo {
    int rank = 0;
    int size = 1;
    int localRank = 0;
    int localSize = 1;

    /// This rank's range [first, end) of `count` items. Low ranks get the remainder.
    std::pair<int64_t, int64_t> share(int64_t count) const;
};

/// What torchrun, srun or superviseRanks() says about the ranks that it has started.
struct LaunchInfo {
    int rank = 0;
    int size = 1;
    std::optional<int> localRank;
    std::string machine;  ///< the same for the ranks of one machine
    bool isSingleNode = false;
    std::string host;  ///< of the TCPStore
    uint16_t port = 0;
    bool useAgentStore = false;  ///< or else rank 0 opens it
    std::string attempt;         ///< a key prefix that separates restarts in a store that outlives them
    std::string sizeVariable;    ///< the environment variable that gave `size`, if any
};

using Environment = std::function<std::optional<std::string>(const char* name)>;

/// Reads the launcher's environment variables. Empty if there is no launcher. Throws BadInput for invalid
/// ones.
std::optional<LaunchInfo> detectLaunch(const Environment& environment = environmentVariable);

}  // namespace reelsmith
