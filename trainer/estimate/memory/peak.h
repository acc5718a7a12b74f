#pragma once

#include "trainer/estimate/memory/simulation.h"
#include "trainer/plan/check_report.h"

namespace reelsmith {

/// What a process takes of a GPU besides tensors: the CUDA context, kernels and the libraries' workspaces.
inline constexpr int64_t contextBytes = int64_t{1} << 30U;

struct Peak {
    int64_t bytes = 0;
    std::vector<Estimate::Part> parts;
    std::string during;
    int64_t withoutSlack = 0;  ///< which an allocator gives up when memory is short
};

/// For one GPU, or for all the ranks on the CPU together. `programBytes` is what a process holds before it
/// has any tensor.
Peak findPeak(const Scenario& run, int64_t programBytes);

/// What the ranks of a run on GPUs need of their machine's own memory.
int64_t hostBytes(const Scenario& run, int64_t programBytes);

/// The most that a run may take of a GPU, with its context.
int64_t allowedBytes(int64_t totalBytes);

/// What a run could take now, of a GPU's memory or of the machine's; 0 if that is unknown.
int64_t availableBytes(Device device);

}  // namespace reelsmith
