// Our own kernels, by the check that they make of themselves at the start of a run.

#include "checks.h"
#include "trainer/ops/cuda/self_check.h"

namespace reelsmith::gpu {

void checkKernels(Checks& checks) {
    Log log([&](Log::Level, const std::string& warning) { checks.expect(warning, false); });
    ops::cuda::enableFusedKernels(checks.device(), log);
    const ops::cuda::KernelRunner& runner = ops::cuda::KernelRunner::of(checks.device());
    checks.expectComputed(
        fmt::format("{} fused operators agree with their references", runner.enabled.size()),
        runner.enabled == ops::cuda::fusionsFor(runner.capability()));
}

}  // namespace reelsmith::gpu
