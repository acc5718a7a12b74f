#pragma once

#include <c10/core/impl/LocalDispatchKeySet.h>

#include <functional>
#include <optional>

#include "trainer/estimate/dry_run/allocation_trace.h"
#include "trainer/ops/cuda/kernel_runner.h"

namespace reelsmith {

/// While it lives, this thread's tensors are CPU tensors with address space but no memory, and operators give
/// their results a shape and compute nothing. Large tensors read as zeros. The allocator is the whole
/// process's, so no other thread may use LibTorch meanwhile.
class FakeTensorMode {
public:
    /// Operators take the implementations, and allocate the workspaces, that they would on `device`.
    explicit FakeTensorMode(at::DeviceType device = at::kCPU);
    FakeTensorMode(const FakeTensorMode&) = delete;
    FakeTensorMode& operator=(const FakeTensorMode&) = delete;
    ~FakeTensorMode();

    /// Of the innermost mode.
    static bool simulatesCuda();

private:
    c10::Allocator* allocatorBefore_;
    at::DeviceType deviceBefore_;
    std::unique_ptr<ops::cuda::KernelRunner> kernels_;
    ops::cuda::KernelRunnerGuard kernelsGuard_{*kernels_};
    c10::impl::IncludeDispatchKeyGuard fakeKey_{c10::DispatchKey::Fake};
};

inline void withFakeTensors(const std::function<void()>& work) {
    const FakeTensorMode fake;
    work();
}

// The rest is for use under a FakeTensorMode.

AllocationTrace traceAllocations(const std::function<void()>& activity);
/// Leaves what `work` does out of the current trace.
void withoutTracing(const std::function<void()>& work);

/// Adds to the current trace, if any.
void traceWork(const KernelClass& kernel, double amount);
void traceCategory(const Tensor& tensor, MemoryCategory category);
Workload tracedWorkload();
/// The work from here to the end of the trace counts this many times.
void setWorkMultiplier(double times);

void traceParameter(const Tensor& weight, ParameterIndex parameter);
/// Does nothing unless `source` was allocated outside any trace, as weights are.
void traceCast(const Tensor& cast, const Tensor& source);
/// Returns the index of the trace's new allocation, for traceReshard().
std::optional<size_t> traceUnshard(ParameterIndex first);
void traceReshard(size_t allocation);

}  // namespace reelsmith
