#pragma once

// 3×3 convolutions with a stride and padding of 1, in a quarter of the products. Tensors are contiguous,
// images are [N,H,W,C] and weights [out,in,3,3]. None of these has a gradient.

#include "trainer/weights/tensor.h"

namespace reelsmith::ops::cpu::winograd {

/// Whether there are channels and pixels enough to pay for the transforms.
bool isProfitable(at::IntArrayRef images, at::IntArrayRef weight);

Tensor convolve(const Tensor& x, const Tensor& weight, const Tensor& bias);
Tensor inputGradient(const Tensor& grad, const Tensor& weight);
/// As [out,3,3,in].
Tensor weightGradient(const Tensor& grad, const Tensor& x);

}  // namespace reelsmith::ops::cpu::winograd
