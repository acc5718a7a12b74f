#pragma once

#include "trainer/base/log.h"
#include "trainer/ops/cuda/kernel_runner.h"

namespace reelsmith::ops::cuda {

/// FP8 products need this compute capability.
inline constexpr int fp8Capability = 89;

/// What a GPU of this compute capability can run. None if REELSMITH_FUSED_KERNELS is 0.
std::set<Fusion> fusionsFor(int capability);

/// Runs each of those beside its reference on `device`, forwards and backwards, and enables it if they agree.
/// Otherwise the reference serves, and `log` is warned. No other thread may use the device meanwhile.
void enableFusedKernels(Device device, Log& log);

}  // namespace reelsmith::ops::cuda
