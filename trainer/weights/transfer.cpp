#include "trainer/weights/transfer.h"

#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>

namespace reelsmith {
namespace {

/// Always the same one, since LibTorch reuses a GPU's memory only on the stream that it was allocated on.
c10::Stream copyStream(Device device) {
    thread_local std::map<c10::DeviceIndex, c10::Stream> streams;
    if (!streams.contains(device.index()))
        streams.emplace(device.index(), c10::impl::VirtualGuardImpl(device.type()).getNewStream(device));
    return streams.at(device.index());
}

}  // namespace

Tensor toDevice(const Tensor& tensor, Device device) {
    if (!tensor.is_cpu() || !device.is_cuda()) return tensor.to(device);

    const c10::Stream computing = c10::impl::VirtualGuardImpl(device.type()).getStream(device);
    // This sets the device too, without which pinning would make a context on the first GPU.
    const c10::StreamGuard copying(copyStream(computing.device()));

    // LibTorch's allocator holds the pinned block back until the copy out of it has ended.
    const Tensor pinned = tensor.is_pinned()
                              ? tensor
                              : at::empty(tensor.sizes(), tensor.options().pinned_memory(true)).copy_(tensor);
    Tensor result = pinned.to(computing.device(), pinned.scalar_type(), /*non_blocking=*/true);

    c10::Event arrived(device.type());
    arrived.record(copying.current_stream());
    arrived.block(computing);
    // Or else, once the result is freed, the next copy could overwrite it before queued kernels have read it.
    result.record_stream(computing);
    return result;
}

}  // namespace reelsmith
