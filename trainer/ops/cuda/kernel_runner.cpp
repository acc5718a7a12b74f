#include "trainer/ops/cuda/kernel_runner.h"

#include "trainer/ops/cuda/nvrtc_runner.h"

namespace reelsmith::ops::cuda {
namespace {

thread_local KernelRunner* guardedRunner = nullptr;

}  // namespace

const char* nameOf(Kernel kernel) {
    static constexpr std::array names{
#define REELSMITH_KERNEL(name, Arguments) #name,
#include "trainer/ops/cuda/kernels/kernels.def"
#undef REELSMITH_KERNEL
    };
    return names.at(static_cast<size_t>(kernel));
}

KernelRunner& KernelRunner::of(Device device) {
    return guardedRunner != nullptr ? *guardedRunner : nvrtcRunner(device);
}

KernelRunnerGuard::KernelRunnerGuard(KernelRunner& runner) : outer_(std::exchange(guardedRunner, &runner)) {}

KernelRunnerGuard::~KernelRunnerGuard() {
    guardedRunner = outer_;
}

bool canFuse(Fusion fusion, const Tensor& x) {
    const at::ScalarType dtype = x.scalar_type();
    return (dtype == at::kFloat || dtype == at::kHalf || dtype == at::kBFloat16) && x.numel() > 0 &&
           KernelRunner::of(x.device()).enabled.contains(fusion);
}

}  // namespace reelsmith::ops::cuda
