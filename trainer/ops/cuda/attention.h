#pragma once

#include "trainer/weights/tensor.h"

namespace reelsmith::ops::cuda {

/// The reference, but never with a kernel that is known to fail on these sizes. Of [N,L,heads,D].
Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                 bool causal);

}  // namespace reelsmith::ops::cuda
