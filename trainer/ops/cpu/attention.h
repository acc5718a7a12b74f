#pragma once

#include "trainer/weights/tensor.h"

namespace reelsmith::ops::cpu {

/// Of [N,L,heads,D]: tiledAttention() where that is likely to beat the reference.
Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                 bool causal);

/// Unmasked attention in fp32, a tile of scores at a time, as flash attention does it.
Tensor tiledAttention(const Tensor& query, const Tensor& key, const Tensor& value);

}  // namespace reelsmith::ops::cpu
