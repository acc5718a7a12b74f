#pragma once

namespace reelsmith {

/// Makes the process reuse the memory of freed tensors, neither faulting it in again nor leaving holes.
/// To be called once, before the first tensor is made.
void installHostAllocator();

}  // namespace reelsmith
