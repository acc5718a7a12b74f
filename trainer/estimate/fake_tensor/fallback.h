#pragma once

namespace reelsmith {

/// Registers the dispatcher's fallback for fake tensors, which runs below autocast and autograd: it allocates
/// each operator's results, traces its work and skips it. An operator without a Meta kernel really runs, so
/// any recipe works, at worst slowly.
void registerFakeFallback();

}  // namespace reelsmith
