#pragma once

#include "trainer/weights/tensor.h"

namespace reelsmith {

/// at::linear, but large products in fp32 on an AMD processor go to oneDNN. LibTorch gives them to MKL, which
/// is about a quarter slower there. `bias` may be undefined.
Tensor linearProduct(const Tensor& x, const Tensor& weight, const Tensor& bias = {});

/// Through oneDNN on any processor, for [rows,in]. Undefined if this LibTorch lacks it.
Tensor oneDnnLinear(const Tensor& rows, const Tensor& weight, const Tensor& bias);

}  // namespace reelsmith
