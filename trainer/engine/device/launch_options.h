#pragma once

#include "trainer/config/config.h"
#include "trainer/distributed/comm/store.h"
#include "trainer/weights/tensor.h"

namespace reelsmith {

/// How the engine starts the ranks of one machine.
struct LaunchOptions {
    enum class Ranks : uint8_t { Auto, Threads, Processes };

    Ranks ranks = Ranks::Auto;
    Seconds timeout{};  ///< after which a silent or stuck rank ends the run

    static LaunchOptions from(const Config& config);

    /// GPUs get processes by default, as CUDA allocations in one process can deadlock with NCCL.
    bool usesThreads(Device device) const {
        return ranks == Ranks::Threads || (ranks == Ranks::Auto && device.is_cpu());
    }
};

}  // namespace reelsmith
