#include "trainer/weights/transfer.h"

#include <c10/core/DeviceGuard.h>
#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>

#include <mutex>

namespace reelsmith {

c10::Stream sideStream(Device device, SideWork work) {
    static std::mutex mutex;
    static std::map<std::pair<c10::DeviceIndex, SideWork>, c10::Stream> streams;
    const std::pair key{currentStream(device).device_index(), work};
    const std::scoped_lock lock(mutex);
    if (!streams.contains(key))
        streams.emplace(key, c10::impl::VirtualGuardImpl(device.type()).getNewStream(device));
    return streams.at(key);
}

c10::Stream currentStream(Device device) {
    return c10::impl::VirtualGuardImpl(device.type()).getStream(device);
}

void waitStream(c10::Stream waiting, c10::Stream first) {
    c10::Event reached(first.device_type());
    reached.record(first);
    reached.block(waiting);
}

Tensor pinnedFor(const Tensor& tensor, Device device) {
    if (!tensor.is_cpu() || !device.is_cuda()) return tensor;
    const c10::DeviceGuard onDevice(device);  // or pinning would make a context on the first GPU
    if (tensor.is_pinned()) return tensor;
    return at::empty(tensor.sizes(), tensor.options().pinned_memory(true)).copy_(tensor);
}

Tensor toDevice(const Tensor& tensor, Device device) {
    if (!tensor.is_cpu() || !device.is_cuda()) return tensor.to(device);

    const c10::Stream computing = currentStream(device);
    const c10::StreamGuard copying(sideStream(device, SideWork::Inputs));

    // LibTorch's allocator holds the pinned block back until the copy out of it has ended.
    const Tensor pinned = pinnedFor(tensor, computing.device());
    Tensor result = pinned.to(computing.device(), pinned.scalar_type(), /*non_blocking=*/true);

    waitStream(computing, copying.current_stream());
    // Or else, once the result is freed, the next copy could overwrite it before queued kernels have read it.
    result.record_stream(computing);
    return result;
}

}  // namespace reelsmith
