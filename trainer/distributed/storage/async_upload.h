#pragma once

#include <functional>

#include "trainer/weights/tensor.h"

namespace reelsmith {

/// Asynchronous copies from the host to a device. On the CPU they are plain copies.
///
/// On a GPU they run on a side stream, after the kernels that are already queued. So they can reuse memory
/// that has just been freed, however far the host runs ahead; with toDevice(), each block that it is ahead by
/// would need memory of its own.
struct AsyncUpload {
    std::vector<Tensor> copies;
    /// To be called before the copies are read or freed. It is the current stream that waits.
    std::function<void()> await;

    /// For a GPU, `tensors` should be pinned.
    static AsyncUpload begin(const std::vector<Tensor>& tensors, Device device);
};

}  // namespace reelsmith
