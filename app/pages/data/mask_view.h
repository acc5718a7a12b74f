#pragma once

#include "trainer/dataset/sources/loss_masks.h"

namespace reelsmith {

/// Tints `frames` red where `mask`, of the same size, keeps them from training.
void shadeMasked(Frames& frames, const MaskFrames& mask);

}  // namespace reelsmith
