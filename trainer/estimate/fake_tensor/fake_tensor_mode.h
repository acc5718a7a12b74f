#pragma once

#include <functional>
#include <optional>

#include "trainer/estimate/dry_run/allocation_trace.h"
#include "trainer/weights/tensor.h"

namespace reelsmith {

/// Runs `play` with CPU tensors that have address space but no memory, and with operations that give their
/// results a shape and compute nothing. Large tensors read as zeros, and ParameterSet reads no files. The
/// allocator is the whole process's, so no other thread may use LibTorch meanwhile.
void withFakeTensors(const std::function<void()>& play);

// The rest is for use inside withFakeTensors().

AllocationTrace traceAllocations(const std::function<void()>& activity);
/// Leaves what `workload` does out of the scene that is being recorded.
void withoutTracing(const std::function<void()>& work);

/// Adds to the scene that is being recorded, if any.
void traceWork(const KernelClass& kernel, double amount);
void traceCategory(const Tensor& tensor, MemoryCategory category);
Workload tracedWorkload();
/// The work from now until the scene ends counts this many times.
void setWorkMultiplier(double times);

void traceParameter(const Tensor& weight, ParameterIndex parameter);
/// Does nothing unless the memory of `source` was taken outside any scene, as that of weights is.
void traceCast(const Tensor& cast, const Tensor& source);
/// Returns the scene's new block, for traceReshard().
std::optional<size_t> traceUnshard(ParameterIndex first);
void traceReshard(size_t block);

}  // namespace reelsmith
