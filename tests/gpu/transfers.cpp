// toDevice(), also while the GPU is far behind the host, which is when its streams could race.

#include <c10/core/Event.h>

#include "checks.h"

namespace reelsmith::gpu {
namespace {

constexpr int64_t rowCount = 16;
constexpr int64_t rowLength = 4096;

void checkArrival(Checks& checks, const std::string& what, const Tensor& tensor) {
    const Tensor sent = toDevice(tensor, checks.device());
    checks.expectComputed(what + " arrives unchanged", sent.device() == checks.device() &&
                                                           sent.scalar_type() == tensor.scalar_type() &&
                                                           sent.cpu().equal(tensor));
}

struct Delivery {
    Tensor rows;
    bool hostRanAhead;
};

/// Sends each row from the same host memory, and frees its copy before the device has got round to it.
Delivery sendBehindOtherWork(const Tensor& rows, Device device) {
    const Tensor received = at::zeros(rows.sizes(), device);
    const Tensor buffer = at::empty({rowLength});
    occupy(device);
    c10::Event workDone(device.type());
    if (device.is_cuda()) workDone.record(currentStream(device));
    for (int64_t i = 0; i < rowCount; ++i) received[i].add_(toDevice(buffer.copy_(rows[i]), device));
    const bool hostRanAhead = device.is_cuda() && !workDone.query();
    return {received.cpu(), hostRanAhead};
}

/// Pinning new memory may wait for the GPU, so this leaves enough of it in LibTorch's cache.
void stockPinnedMemory() {
    std::vector<Tensor> blocks(rowCount);
    for (Tensor& block : blocks) block = at::empty({rowLength}, at::TensorOptions().pinned_memory(true));
}

}  // namespace

void checkTransfers(Checks& checks) {
    const Device device = checks.device();
    const Tensor rows = random("rows", {rowCount, rowLength}, at::kCPU);
    checkArrival(checks, "a tensor of bytes", (rows.abs() * 40).to(at::kByte));
    checkArrival(checks, "a tensor of integers", (rows * 1e12).to(at::kLong));
    checkArrival(checks, "a view with gaps", rows.t().slice(0, 1, rowLength, 3));
    checkArrival(checks, "a broadcast view", rows[0].expand({3, rowLength}));
    checkArrival(checks, "a single number", rows[0][0]);
    checkArrival(checks, "an empty tensor", at::empty({0, 3}));

    const Tensor there = rows.to(device);
    checks.expect("a tensor on the device is not copied", toDevice(there, device).is_same(there));

    // Long enough that a kernel which did not wait for it would overtake it.
    const Tensor large = at::ones({device.is_cuda() ? int64_t{1} << 24U : rowLength});
    toDevice(-large, device).flip(0).cpu();  // a first use is slow, which would hide a race
    checks.compare("kernels wait for the copy", toDevice(large, device).flip(0), large, 0);

    if (device.is_cuda()) stockPinnedMemory();
    sendBehindOtherWork(-rows, device);  // loading a kernel for the first time may wait too
    const Delivery delivery = sendBehindOtherWork(rows, device);
    checks.compare("copies do not overwrite what is still to be read", delivery.rows, rows, 0);
    if (device.is_cuda())
        checks.expectComputed("the host does not wait for queued work", delivery.hostRanAhead);
}

}  // namespace reelsmith::gpu
