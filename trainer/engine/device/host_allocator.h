#pragma once

namespace reelsmith {

/// Makes the process reuse the memory of freed tensors, neither faulting it in again nor leaving holes.
/// To be called once, before the first tensor is made.
void installHostAllocator();

/// From now on large tensors go back to the system when they are freed, at some cost in time. For lending on
/// the CPU, whose passing tensors of all sizes would otherwise leave holes as large as what it saves.
void releaseFreedMemory();

}  // namespace reelsmith
