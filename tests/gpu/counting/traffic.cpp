#include "tests/gpu/counting/traffic.h"

#include <ATen/record_function.h>

#include <atomic>

#include "tests/gpu/null/null_gpu.h"
#include "trainer/weights/tensor.h"

namespace reelsmith::gpu {
namespace {

struct OpenOperator {
    int64_t launchesBefore = 0;
    int64_t launchesOfInner = 0;
    int64_t inputBytes = 0;
};

// LibTorch's callbacks cannot capture.
thread_local std::vector<OpenOperator> openOperators;
std::atomic<int64_t> libtorchTraffic = 0;
std::atomic<int64_t> ownTraffic = 0;

/// A broadcast dimension is read once.
int64_t bytesOnDevice(const Tensor& tensor) {
    if (!tensor.defined() || tensor.device() != Device(at::kCUDA, 0) || tensor.numel() == 0) return 0;
    int64_t bytes = tensor.element_size();
    for (int64_t d = 0; d < tensor.dim(); ++d) bytes *= tensor.stride(d) == 0 ? 1 : tensor.size(d);
    return bytes;
}

int64_t bytesOnDevice(c10::ArrayRef<const c10::IValue> values) {
    int64_t bytes = 0;
    for (const c10::IValue& value : values) {
        if (value.isTensor()) bytes += bytesOnDevice(value.toTensor());
        if (!value.isTensorList()) continue;
        for (const Tensor& tensor : value.toTensorVector()) bytes += bytesOnDevice(tensor);
    }
    return bytes;
}

std::unique_ptr<at::ObserverContext> enterOperator(const at::RecordFunction& call) {
    openOperators.push_back({null_gpu::launchesOfThisThread(), 0, bytesOnDevice(call.inputs())});
    return nullptr;
}

void leaveOperator(const at::RecordFunction& call, at::ObserverContext* /*context*/) {
    const OpenOperator closed = openOperators.back();
    openOperators.pop_back();
    const int64_t launches = null_gpu::launchesOfThisThread() - closed.launchesBefore;
    if (!openOperators.empty()) openOperators.back().launchesOfInner += launches;
    if (launches == closed.launchesOfInner) return;
    // A copy does not read its target, which is both an input and the output.
    const std::string_view name = call.name();
    const bool isCopy = name == "aten::copy_";
    (name.starts_with("reelsmith") ? ownTraffic : libtorchTraffic) +=
        closed.inputBytes + (isCopy ? 0 : bytesOnDevice({call.outputs().data(), call.outputs().size()}));
}

}  // namespace

Traffic trafficBytes() {
    [[maybe_unused]] static const at::CallbackHandle observer =
        at::addGlobalCallback(at::RecordFunctionCallback(enterOperator, leaveOperator)
                                  .needsInputs(true)
                                  .needsOutputs(true)
                                  .scopes({at::RecordScope::FUNCTION}));
    return {libtorchTraffic, ownTraffic};
}

}  // namespace reelsmith::gpu
