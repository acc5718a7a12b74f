#pragma once

#include <c10/core/impl/LocalDispatchKeySet.h>

#include "trainer/ops/cuda/kernel_runner.h"

namespace reelsmith::testing {

/// While it lives, this thread's operators take their CUDA implementations for CPU tensors, and our kernels
/// run from their own source, as cuda_on_threads.h describes. New tensors are full of NaN until they are
/// written. One may live at a time.
class EmulatedGpu : public ops::cuda::KernelRunner {
public:
    /// With every fusion enabled, and FP8 for products of any size.
    EmulatedGpu();
    EmulatedGpu(const EmulatedGpu&) = delete;
    EmulatedGpu& operator=(const EmulatedGpu&) = delete;
    ~EmulatedGpu() override;

    void run(const ops::cuda::LaunchRequest& request) override;
    int capability() const override { return 90; }

    std::map<ops::cuda::Kernel, int> launches;

private:
    ops::cuda::KernelRunnerGuard guard_{*this};
    c10::impl::IncludeDispatchKeyGuard key_{c10::DispatchKey::TESTING_ONLY_GenericMode};
};

}  // namespace reelsmith::testing
