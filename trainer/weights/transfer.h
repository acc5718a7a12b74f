#pragma once

#include "trainer/weights/tensor.h"

namespace reelsmith {

/// Copies that overlap a GPU's computation, each on a stream of its own.
enum class SideWork : uint8_t { Inputs, Blocks, Averages };

/// Always the same one, since LibTorch reuses a GPU's memory only on the stream that it was allocated on.
c10::Stream sideStream(Device device, SideWork work);
c10::Stream currentStream(Device device);
/// Makes `waiting` wait until all that is now queued on `first` has run. The host does not wait.
void waitStream(c10::Stream waiting, c10::Stream first);

/// `tensor.pin_memory()`, if it is on the host and `device` is a GPU. On any thread.
Tensor pinnedFor(const Tensor& tensor, Device device);

/// `tensor.to(device)`, but the host does not wait for a GPU, and the copy overlaps the kernels that are
/// already queued. Work queued afterwards on this thread's current stream sees the result, and `tensor` may
/// be freed at once, or changed unless it is pinned. Not for tensors that need a gradient.
Tensor toDevice(const Tensor& tensor, Device device);

}  // namespace reelsmith
