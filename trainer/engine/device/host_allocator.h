#pragma once

namespace reelsmith {

/// Makes the process reuse the memory of freed CPU tensors, without page faults or fragmentation. Call it
/// once, before the first tensor is made.
void installHostAllocator();

/// From now on large tensors are returned to the system when they are freed, at some cost in time. For
/// unsharding on the CPU, whose temporary tensors would otherwise fragment the heap by as much as sharding
/// saves.
void releaseFreedMemory();

}  // namespace reelsmith
