#pragma once

// Brings samples' loss masks and weights into a batch.

#include "trainer/dataloader/batch.h"

namespace reelsmith {

/// Bytes [F,H,W] -> the mean of each latent cell [f,h,w], from 0 to 1. The first latent frame stands for one
/// frame, and the others share the rest. A mask of one frame serves all.
Tensor toLatentMask(const Tensor& mask, at::IntArrayRef grid);

/// Reduces each sample's mask to the grid of its latents, on `device`. If any sample has a mask or a weight,
/// those without get one that changes nothing, so that they can be stacked.
void alignLossWeighting(std::vector<Sample>& samples, Device device);

}  // namespace reelsmith
