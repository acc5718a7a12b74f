#include "tests/gpu/counting/profile.h"

#include <ATen/record_function.h>

#include <mutex>

#include "tests/gpu/null/null_gpu.h"
#include "trainer/weights/tensor.h"

namespace reelsmith::gpu {
namespace {

struct OpenOperator {
    int64_t launchesBefore = 0;
    int64_t launchesOfInner = 0;
    int64_t inputBytes = 0;
    double flops = 0;  ///< of a forward operator, for each element of its result
};

// LibTorch's callbacks cannot capture.
thread_local std::vector<OpenOperator> openOperators;
std::mutex profileMutex;
Profile wholeProfile;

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

/// LibTorch's operators that change lists of tensors return nothing. This is how many of their first
/// arguments they write.
size_t listsWrittenBy(std::string_view name) {
    if (name == "aten::_fused_adamw_") return 3;  // the weights and both moments, all of one size
    return name.starts_with("aten::_foreach") && name.ends_with('_') ? 1 : 0;
}

/// For each element of the operator's first result, or in a backward pass of its first argument.
double flopsPerElement(std::string_view name, c10::ArrayRef<const c10::IValue> in) {
    const auto size = [&](size_t argument, int64_t dim) {
        return static_cast<double>(in[argument].toTensor().size(dim));
    };
    const auto filterSize = [&](size_t argument) {
        return static_cast<double>(in[argument].toTensor().numel()) / size(argument, 0);
    };
    if (name == "aten::mm" || name == "aten::bmm" || name == "aten::_scaled_mm") return 2 * size(0, -1);
    if (name == "aten::addmm" || name == "aten::addmm_" || name == "aten::baddbmm") return 2 * size(1, -1);
    if (name == "aten::convolution") return 2 * filterSize(1);
    if (name == "aten::convolution_backward") {
        const std::vector<bool> isWanted = in.back().toBoolList().vec();
        return 2 * filterSize(2) *
               static_cast<double>(std::count(isWanted.begin(), isWanted.begin() + 2, true));
    }
    if (!name.starts_with("aten::_scaled_dot_product") || name.ends_with("math")) return 0;
    return name.ends_with("backward") ? 10 * size(2, -2) : 4 * size(1, -2);
}

std::unique_ptr<at::ObserverContext> enterOperator(const at::RecordFunction& call) {
    const auto inputs = call.inputs();
    const auto written = static_cast<int64_t>(listsWrittenBy(call.name()));
    const int64_t bytes =
        bytesOnDevice(inputs) + (written > 0 ? written * bytesOnDevice(inputs.slice(0, 1)) : 0);
    double flops = flopsPerElement(call.name(), inputs);
    if (flops > 0 && std::string_view(call.name()).ends_with("backward"))
        flops *= static_cast<double>(inputs[0].toTensor().numel());
    openOperators.push_back({null_gpu::launchesOfThisThread(), 0, bytes, flops});
    return nullptr;
}

void leaveOperator(const at::RecordFunction& call, at::ObserverContext* /*context*/) {
    const OpenOperator closed = openOperators.back();
    openOperators.pop_back();
    const int64_t launches = null_gpu::launchesOfThisThread() - closed.launchesBefore;
    if (!openOperators.empty()) openOperators.back().launchesOfInner += launches;
    const int64_t outputBytes =
        bytesOnDevice(c10::ArrayRef<const c10::IValue>(call.outputs().data(), call.outputs().size()));
    if (launches == 0 || closed.inputBytes + outputBytes == 0) return;

    const std::string name = call.name();
    const std::scoped_lock lock(profileMutex);
    if (closed.flops > 0)
        wholeProfile[name].flops +=
            closed.flops *
            (name.ends_with("backward") ? 1 : static_cast<double>(call.outputs().at(0).toTensor().numel()));
    if (launches == closed.launchesOfInner) return;
    Work& work = wholeProfile[name];
    work.launches += static_cast<double>(launches - closed.launchesOfInner);
    // A copy does not read its target, which is both an input and the output.
    work.bytes += static_cast<double>(closed.inputBytes + (name == "aten::copy_" ? 0 : outputBytes));
}

}  // namespace

Profile profileSoFar() {
    [[maybe_unused]] static const at::CallbackHandle observer =
        at::addGlobalCallback(at::RecordFunctionCallback(enterOperator, leaveOperator)
                                  .needsInputs(true)
                                  .needsOutputs(true)
                                  .scopes({at::RecordScope::FUNCTION}));
    const std::scoped_lock lock(profileMutex);
    return wholeProfile;
}

}  // namespace reelsmith::gpu
