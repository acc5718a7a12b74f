#pragma once

// The kernels behind the fused norms. Tensors are contiguous and in fp32.

#include "trainer/weights/tensor.h"

namespace reelsmith::ops::cpu {

/// What a group norm saves for each channel of each image: scale, shift, mean and rstd.
inline constexpr int64_t groupNormStats = 4;

/// x [N,P,C], with statistics over P -> the result, and `stats` [N,groupNormStats,C]. Each of the `seeds`
/// serves an equal run of the N.
std::tuple<Tensor, Tensor> groupNorm(const Tensor& x, const Tensor& weight, const Tensor& bias,
                                     int64_t groups, double eps, bool silu, double p, at::IntArrayRef seeds);
/// The gradients of x, the weight and the bias. Without `needsInputGrad` the first is only a workspace.
std::tuple<Tensor, Tensor, Tensor> groupNormBackward(const Tensor& grad, const Tensor& x, const Tensor& stats,
                                                     int64_t groups, bool silu, double p,
                                                     at::IntArrayRef seeds, bool needsInputGrad);

/// LayerNorm of x [N,P,C] with `center`, and RMSNorm without. `affine` [N,2,C] has the scales and shifts.
Tensor rowNorm(const Tensor& x, const Tensor& affine, bool center, double eps);
/// The gradients of x and, if needed, of `affine`.
std::tuple<Tensor, Tensor> rowNormBackward(const Tensor& grad, const Tensor& x, const Tensor& affine,
                                           bool center, double eps, bool needsAffineGrad);

}  // namespace reelsmith::ops::cpu
