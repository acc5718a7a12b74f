#pragma once

// In fp32 these take Winograd's method where that pays. Otherwise they are oneDNN's convolution, with the
// weights turned channels last faster than ATen does it.

#include "trainer/weights/tensor.h"

namespace reelsmith::ops::cpu {

Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t stride, int64_t padding,
              int64_t groups);
Tensor temporalConv(const Tensor& x, const Tensor& weight, const Tensor& bias);

}  // namespace reelsmith::ops::cpu
