#pragma once

// The operators of ops.h in plain ATen, for any device: what every other implementation must match. One that
// joins several operators calls those. Seeds are given by their bits.

#include "trainer/weights/tensor.h"

namespace reelsmith::ops::reference {

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias);
/// `parameters` are LinearWeights, flattened.
Tensors linears(const Tensor& x, at::TensorList parameters, double loraScale);
Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t stride, int64_t padding,
              int64_t groups);
Tensor conv3d(const Tensor& x, const Tensor& weight, const Tensor& bias, at::IntArrayRef stride,
              int64_t padding);
Tensor temporalConv(const Tensor& x, const Tensor& weight, const Tensor& bias);
Tensor dropout(const Tensor& x, double p, at::IntArrayRef seeds);
Tensor groupNorm(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t groups, double eps,
                 bool silu, double p, at::IntArrayRef seeds);
Tensor layerNorm(const Tensor& x, const Tensor& weight, const Tensor& bias, double eps);
Tensor rmsNorm(const Tensor& x, const Tensor& weight, double eps);
Tensor rmsNormSilu(const Tensor& x, const Tensor& weight, double eps);
Tensor qkNorm(const Tensor& x, const Tensor& weight, double eps, const Tensor& freqs);
Tensor adaLayerNorm(const Tensor& x, const Tensor& shift, const Tensor& scale, double eps);
Tensor gatedResidual(const Tensor& x, const Tensor& branch, const Tensor& gate);
std::tuple<Tensor, Tensor> residualNorm(const Tensor& x, const Tensor& branch, const Tensor& gate,
                                        const Tensor& scale, const Tensor& shift, bool isModulation,
                                        double eps);
Tensor applyRope(const Tensor& x, const Tensor& freqs);
Tensor gelu(const Tensor& x);
Tensor geluTanh(const Tensor& x);
Tensor geglu(const Tensor& x);
/// Of [N,L,heads,D].
Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                 bool causal);
std::tuple<Tensor, Tensor> patchLoss(const Tensor& prediction, const Tensor& patches, const Tensor& tokens,
                                     const Tensor& eps);
void dequantizeNf4(const Tensor& packed, const Tensor& weight);
void adamW(at::TensorList params, at::TensorList grads, at::TensorList expAvgs, at::TensorList expAvgSqs,
           at::TensorList steps, at::TensorList copies, const Tensor& gradScale, double lr, double beta1,
           double beta2, double eps, double weightDecay);
void adamW8bit(const Tensor& param, const Tensor& grad, at::TensorList state, int64_t step, double lr,
               double beta1, double beta2, double eps, double weightDecay);
bool rematerializationPays(const Tensor& x);

}  // namespace reelsmith::ops::reference
