#pragma once

// NVRTC compiles our kernels when a GPU first needs them, so that building Reelsmith needs no CUDA compiler,
// and one build serves every GPU.

#include "trainer/ops/cuda/kernel_runner.h"

namespace reelsmith::ops::cuda {

/// The machine code of all kernels for a compute capability, such as 90. Needs no GPU. Throws with the
/// compiler's messages.
std::string compileKernels(int capability);

/// It queues them on LibTorch's current stream.
KernelRunner& nvrtcRunner(Device device);

}  // namespace reelsmith::ops::cuda
