#pragma once

#include "trainer/config/config.h"
#include "trainer/distributed/launch_info.h"
#include "trainer/ops/autocast.h"

namespace reelsmith {

/// Where and in what precision one rank of a job computes.
struct Compute {
    Device device = at::kCPU;
    at::ScalarType precision = at::kFloat;
    WorldInfo world;
    std::string hardware;     ///< "NVIDIA H100", or "8 threads"
    std::string description;  ///< "cuda:0 (NVIDIA H100), bf16", or for several ranks that of them all
    int capability = 0;       ///< of a GPU, such as 90

    /// From `devices` and the `train` settings; makes the device this thread's. Throws ConfigError for what
    /// this machine cannot do.
    static Compute choose(const Config& config, const WorldInfo& world = {});

    /// For an estimate, on a GPU with bf16 and FP8 that need not be in this machine.
    static Compute assume(const Config& config, const WorldInfo& world, const std::string& gpuName);

    Autocast autocast(Autocast::Casts casts = Autocast::Casts::Discard) const {
        return {device.type(), precision, casts};
    }
};

/// The devices that `devices` selects on this machine. Throws ConfigError.
std::vector<Device> listDevices(const Config& config);

/// Whether `devices` names GPUs, or leaves the choice to a machine that has some.
bool asksForGpus(const Config& config);

/// For "fp32", "bf16" or "fp16".
at::ScalarType parseDtype(std::string_view name);

}  // namespace reelsmith
