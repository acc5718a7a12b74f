#pragma once

// The kernels behind the fused activations. Tensors are contiguous and in fp32.

#include "trainer/weights/tensor.h"

namespace reelsmith::ops::cpu {

Tensor geluTanh(const Tensor& x);
Tensor geluTanhBackward(const Tensor& grad, const Tensor& x);

/// [rows,2H] -> [rows,H]
Tensor geglu(const Tensor& x);
/// `out` may share the memory of x.
Tensor& gegluBackward(const Tensor& grad, const Tensor& x, Tensor& out);

}  // namespace reelsmith::ops::cpu
