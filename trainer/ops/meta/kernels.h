#pragma once

// Each has the signature of its namesake in cpu/, and gives results of the same shapes without computing
// them.

#include "trainer/weights/tensor.h"

namespace reelsmith::ops::meta {

std::tuple<Tensor, Tensor> groupNorm(const Tensor& x, const Tensor& weight, const Tensor& bias,
                                     int64_t groups, double eps, bool silu, double p, at::IntArrayRef seeds);
std::tuple<Tensor, Tensor, Tensor> groupNormBackward(const Tensor& grad, const Tensor& x, const Tensor& stats,
                                                     int64_t groups, bool silu, double p,
                                                     at::IntArrayRef seeds, bool needsInputGrad);
Tensor rowNorm(const Tensor& x, const Tensor& affine, bool center, double eps);
std::tuple<Tensor, Tensor> rowNormBackward(const Tensor& grad, const Tensor& x, const Tensor& affine,
                                           bool center, double eps, bool needsAffineGrad);
Tensor geluTanh(const Tensor& x);
Tensor geluTanhBackward(const Tensor& grad, const Tensor& x);
Tensor geglu(const Tensor& x);
Tensor& gegluBackward(const Tensor& grad, const Tensor& x, Tensor& out);
void adamW8bit(const Tensor& param, const Tensor& grad, at::TensorList state, int64_t step, double lr,
               double beta1, double beta2, double eps, double weightDecay);

}  // namespace reelsmith::ops::meta
