#pragma once

#include <mutex>

#include "trainer/weights/tensor.h"

namespace reelsmith {

/// A CUDA kernel of our own. NVRTC compiles it for each device on first use, so that building Reelsmith
/// needs no CUDA compiler and one build serves every GPU.
class CudaKernel {
public:
    /// `name` is an extern "C" function in `source` with one parameter.
    CudaKernel(const char* source, const char* name) : source_(source), name_(name) {}

    /// Machine code for a compute capability, such as 90. Needs no GPU. Throws with the compiler's messages.
    std::string compile(int capability) const;

    /// Queues it on LibTorch's current stream. `parameter` is copied.
    void launch(Device device, int64_t groups, int threadsPerGroup, void* parameter);

private:
    const char* source_;
    const char* name_;
    std::mutex mutex_;
    std::map<int, void*> functions_;  // by device
};

}  // namespace reelsmith
