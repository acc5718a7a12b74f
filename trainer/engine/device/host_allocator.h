#pragma once

namespace reelsmith {

/// glibc's M_MMAP_THRESHOLD and M_TRIM_THRESHOLD, in bytes.
struct HeapThresholds {
    int mmap;
    int trim;
};

/// Of installHostAllocator(). glibc takes no larger mmap threshold.
inline constexpr HeapThresholds reusingHeap{32 << 20, 1 << 30};
/// Of releaseFreedMemory().
inline constexpr HeapThresholds releasingHeap{1 << 20, 8 << 20};

/// Makes the process reuse the memory of freed CPU tensors, without page faults or fragmentation. Call it
/// once, before the first tensor is made.
void installHostAllocator();

/// From now on large tensors are returned to the system when they are freed, at some cost in time. For
/// unsharding on the CPU, whose temporary tensors would otherwise fragment the heap by as much as sharding
/// saves.
void releaseFreedMemory();

}  // namespace reelsmith
