#pragma once

#include "trainer/weights/tensor.h"

namespace reelsmith {

/// `tensor.to(device)`, but the host does not wait for a GPU, and the copy overlaps the kernels that are
/// already queued. Work queued afterwards on this thread's current stream sees the result, and `tensor` may
/// be freed at once, or changed unless it is pinned. Not for tensors that need a gradient.
Tensor toDevice(const Tensor& tensor, Device device);

}  // namespace reelsmith
