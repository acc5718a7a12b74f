#pragma once

#include "trainer/weights/tensor.h"

namespace reelsmith {

/// at::linear, but products in fp32 go to oneDNN's kernel where that beats MKL: for narrow layers, and for
/// all on an AMD processor. `bias` may be undefined.
Tensor linearProduct(const Tensor& x, const Tensor& weight, const Tensor& bias = {});

/// Through that kernel on any processor.
Tensor blockedLinear(const Tensor& x, const Tensor& weight, const Tensor& bias);

}  // namespace reelsmith
