#include "tests/support/emulated_gpu.h"

#include <ATen/core/dispatch/Dispatcher.h>

#include "trainer/ops/adamw_8bit_math.h"
#include "trainer/ops/cuda/kernels/arguments.h"
#include "trainer/ops/cuda/self_check.h"

// In this order, and last: the first gives the others CUDA's keywords.
// clang-format off
#include "tests/support/cuda_on_threads.h"
#include "trainer/ops/cuda/kernels/sources.def"
// clang-format on

namespace reelsmith::testing {
namespace {

constexpr auto emulationKey = c10::DispatchKey::TESTING_ONLY_GenericMode;

void takeCudaImplementation(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                            torch::jit::Stack* stack) {
    op.redispatchBoxed(op.schema().name().starts_with("reelsmith::")
                           ? c10::DispatchKeySet(c10::DispatchKey::CUDA)
                           : keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, emulationKey),
                       stack);
}

std::function<void()> bind(const ops::cuda::LaunchRequest& request) {
    using namespace kernels;
    switch (request.kernel) {
#define REELSMITH_KERNEL(name, Arguments) \
    case ops::cuda::Kernel::name:         \
        return [&] { kernels::name(*static_cast<const Arguments*>(request.arguments)); };
#include "trainer/ops/cuda/kernels/kernels.def"
#undef REELSMITH_KERNEL
    }
    return {};
}

}  // namespace

EmulatedGpu::EmulatedGpu() {
    [[maybe_unused]] static const auto* registration =  // never freed: the dispatcher may be gone by then
        new c10::RegistrationHandleRAII(c10::Dispatcher::singleton().registerFallback(
            emulationKey, c10::KernelFunction::makeFromBoxedFunction<&takeCudaImplementation>(),
            "EmulatedGpu"));
    enabled = ops::cuda::fusionsFor(EmulatedGpu::capability());
    minFp8Side = 0;
    at::globalContext().setDeterministicAlgorithms(true, /*warn_only=*/true);  // which fills new tensors
}

EmulatedGpu::~EmulatedGpu() {
    at::globalContext().setDeterministicAlgorithms(false, /*warn_only=*/false);
}

void EmulatedGpu::run(const ops::cuda::LaunchRequest& request) {
    TORCH_CHECK(request.blocks > 0 && request.threads % kernels::lanesPerWarp == 0 &&
                request.threads <= kernels::maxThreads);
    ++launches[request.kernel];
    ThreadBlock block(request.threads, bind(request));
    for (kernels::blockIdx.x = 0; std::cmp_less(kernels::blockIdx.x, request.blocks); ++kernels::blockIdx.x)
        TORCH_CHECK(block.run(/*lastFirst=*/kernels::blockIdx.x % 2 == 1), nameOf(request.kernel),
                    " waits for ever");
}

}  // namespace reelsmith::testing
