#pragma once

#include "trainer/weights/tensor.h"

namespace reelsmith {

/// Whether cpuAttention() can take these, and is likely to be faster than LibTorch's kernel.
bool suitsCpuAttention(const Tensor& query, const Tensor& key);

/// Unmasked attention along L of [N,L,heads,D], a tile of scores at a time, with its backward pass.
Tensor cpuAttention(const Tensor& query, const Tensor& key, const Tensor& value);

}  // namespace reelsmith
