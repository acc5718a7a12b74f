#pragma once

// The operators on CUDA, with the signatures of reference.h. Each calls its reference for what its kernels
// cannot take, and if they are not enabled.

#include "trainer/weights/tensor.h"

namespace reelsmith::ops::cuda {

// linear.cpp
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias);
Tensors linears(const Tensor& x, at::TensorList parameters, double loraScale);

// convolution.cpp
Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t stride, int64_t padding,
              int64_t groups);
Tensor temporalConv(const Tensor& x, const Tensor& weight, const Tensor& bias);

// group_norm.cpp
Tensor groupNorm(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t groups, double eps,
                 bool silu, double p, at::IntArrayRef seeds);

// row_norm.cpp
Tensor layerNorm(const Tensor& x, const Tensor& weight, const Tensor& bias, double eps);
Tensor rmsNorm(const Tensor& x, const Tensor& weight, double eps);
Tensor rmsNormSilu(const Tensor& x, const Tensor& weight, double eps);
Tensor qkNorm(const Tensor& x, const Tensor& weight, double eps, const Tensor& freqs);
Tensor adaLayerNorm(const Tensor& x, const Tensor& shift, const Tensor& scale, double eps);
std::tuple<Tensor, Tensor> residualNorm(const Tensor& x, const Tensor& branch, const Tensor& gate,
                                        const Tensor& scale, const Tensor& shift, bool isModulation,
                                        double eps);

// residual.cpp
Tensor gatedResidual(const Tensor& x, const Tensor& branch, const Tensor& gate);

// activations.cpp
Tensor gelu(const Tensor& x);
Tensor geluTanh(const Tensor& x);
Tensor geglu(const Tensor& x);

// attention.cpp
/// The reference, but never with a kernel that is known to fail on these sizes.
Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                 bool causal);

// patch_loss.cpp
std::tuple<Tensor, Tensor> patchLoss(const Tensor& prediction, const Tensor& patches, const Tensor& tokens,
                                     const Tensor& eps);

// nf4.cpp
void dequantizeNf4(const Tensor& packed, const Tensor& weight);

// adamw.cpp
void adamW(at::TensorList params, at::TensorList grads, at::TensorList expAvgs, at::TensorList expAvgSqs,
           at::TensorList steps, at::TensorList copies, const Tensor& gradScale, double lr, double beta1,
           double beta2, double eps, double weightDecay);
void adamW8bit(const Tensor& param, const Tensor& grad, at::TensorList state, int64_t step, double lr,
               double beta1, double beta2, double eps, double weightDecay);

}  // namespace reelsmith::ops::cuda
