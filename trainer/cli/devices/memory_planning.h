#pragma once

#include "trainer/distributed/context.h"
#include "trainer/engine/setup/job.h"

namespace reelsmith {

/// Fits the `auto` settings of `config` to the memory that its devices have free, for ranks that will be
/// threads. That takes dry runs, so no other thread may use LibTorch yet. Nothing if there are none to fit.
/// `log` gets the progress of downloads and of the scan. `hostBytes` stands for what the host has free.
std::optional<MemoryPlan> planMemoryForThreads(const Config& config, int ranks, Log& log,
                                               std::optional<int64_t> hostBytes = std::nullopt);

/// The same for a rank that is a process. All ranks call it, and get the plan that suits the fullest device.
MemoryPlan planMemory(const Job& job, DistributedContext& dist);

/// `config` for sampling alone. With resident blocks of `auto`, the weights take up to half of the free
/// memory.
Config withSamplingPlan(const Config& config, Recipe& recipe, const Compute& compute);

}  // namespace reelsmith
