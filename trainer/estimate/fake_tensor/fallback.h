#pragma once

namespace reelsmith {

/// Teaches LibTorch's dispatcher what to do on the stage, below autocast and autograd: allocate each
/// operation's results, note its work and skip it. One whose results cannot be foretold is really run, so any
/// recipe works, at worst slowly.
void registerFakeFallback();

}  // namespace reelsmith
