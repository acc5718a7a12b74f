#pragma once

// Covers a canvas with tiles of the size that the model trained on.

#include "trainer/recipes/outpaint/spec/box.h"
#include "trainer/weights/tensor.h"

namespace reelsmith::outpaint {

/// Where tiles begin along `length`, with the last flush with the end. `overlap` is a fraction of `tile`.
std::vector<int> tileStarts(int length, int tile, double overlap);

/// The part of `canvas` that is known after each round, growing evenly from `source`. The last is all of it.
/// `overlap` is the fraction of a tile that is still known when it reaches the new edge.
std::vector<Box> planRounds(Size canvas, const Box& source, Size tile, double overlap);

/// `box`, widened on both sides to at least one tile and to whole latents.
Box paddedArea(const Box& box, Size tile, int sizeMultiple);

/// [F,h,w,1]: a Gaussian along each axis, so that a tile counts least near its edges. `shiftsDown` moves the
/// peak half a latent down, where Follow-Your-Canvas has it.
Tensor tileWeights(int64_t frames, int64_t height, int64_t width, bool shiftsDown);

/// [H,W,1] for `known`: its blending weight, which falls over the last `feather` pixels on the sides
/// where `canvas` extends beyond it.
Tensor featherWeights(const Box& known, const Box& canvas, int feather);

}  // namespace reelsmith::outpaint
