#pragma once

// One function for each kernel. All are differentiable and follow autocast. Each is the operator
// `reelsmith::NAME` in LibTorch's dispatcher, which picks the implementation for the tensors' device. ops.cpp
// lists the implementations, and reference.h has the ATen ones. Channels are last, and an absent tensor is an
// undefined one.

#include "trainer/ops/linear_weights.h"

namespace reelsmith::ops {

/// x [...,in], weight [out,in] -> [...,out]
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias = {});

/// What an adapter adds to a layer's result: scale × x × loraAᵀ × loraBᵀ.
Tensor loraDelta(const Tensor& x, const Tensor& loraA, const Tensor& loraB, double scale);

/// linear() and any loraDelta() for several layers that read one input, such as q, k and v.
Tensors linears(const Tensor& x, const std::vector<LinearWeights>& layers, double loraScale);

/// x [...,H,W,in], weight [out,in/groups,h,w] -> [...,H',W',out]
Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t stride, int64_t padding,
              int64_t groups = 1);

/// x [B,F,H,W,in], weight [out,in,f,h,w] or [out,in,h,w] -> [B,F',H',W',out]. `stride` has three numbers, of
/// which the first is 1 if f is. Only H and W are padded.
Tensor conv3d(const Tensor& x, const Tensor& weight, const Tensor& bias, at::IntArrayRef stride,
              int64_t padding);

/// Over three neighbouring frames, zero-padded. x [B,F,H,W,in], weight [out,in,3,1,1] -> [B,F,H,W,out]
Tensor temporalConv(const Tensor& x, const Tensor& weight, const Tensor& bias);

/// x is [B,...], with one seed for each of the B. A sample's mask does not depend on the rest of the batch.
Tensor dropout(const Tensor& x, double p, const std::vector<Seed>& seeds);

// The norms compute in fp32 under any autocast: variances lose too much in 16 bits. All but layerNorm()
// and rmsNorm() are followed by a product, and may give their result in autocast's dtype.

/// x is [...,H,W,C], with statistics for each image.
Tensor groupNorm(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t groups, double eps);

/// groupNorm(), SiLU and, unless `p` is 0, dropout. Each implementation has its own masks for the same seeds.
Tensor groupNormSilu(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t groups, double eps,
                     double p = 0, const std::vector<Seed>& seeds = {});

/// Over the last dimension, like the next two.
Tensor layerNorm(const Tensor& x, const Tensor& weight, const Tensor& bias, double eps);

Tensor rmsNorm(const Tensor& x, const Tensor& weight, double eps);

Tensor rmsNormSilu(const Tensor& x, const Tensor& weight, double eps);

/// rmsNorm() of queries or keys [B,...,C] across their heads, and applyRope() if `freqs` is defined.
Tensor qkNorm(const Tensor& x, const Tensor& weight, double eps, const Tensor& freqs = {});

/// diffusers' FP32LayerNorm with its modulation: layer_norm(x) × (1 + scale) + shift. `shift` and `scale`
/// broadcast over x.
Tensor adaLayerNorm(const Tensor& x, const Tensor& shift, const Tensor& scale, double eps);

/// x + branch × gate, in the dtype of x. The gate broadcasts, and may be undefined.
Tensor gatedResidual(const Tensor& x, const Tensor& branch, const Tensor& gate = {});

/// The arguments of a gatedResidual() that has yet to run, or x alone.
struct Residual {
    Tensor x;
    Tensor branch;
    Tensor gate;
};

struct NormWeights {
    Tensor scale;
    Tensor shift;
    bool isModulation;  ///< for adaLayerNorm(), and not layerNorm()
    double eps;
};

/// The residual's sum, and the norm of that sum.
std::tuple<Tensor, Tensor> residualNorm(const Residual& residual, const NormWeights& norm);

/// apply_rotary_emb: rotates neighbouring pairs of x [B,L,heads,D] by the unit complex numbers `freqs`
/// [L,1,D/2]. Gives fp32.
Tensor applyRope(const Tensor& x, const Tensor& freqs);

Tensor gelu(const Tensor& x);

/// GELU with the tanh approximation.
Tensor geluTanh(const Tensor& x);

/// [...,2H] -> [...,H]: the first half times the GELU of the second. Nothing else may save `x`: the last
/// backward pass may write its gradient over it.
Tensor geglu(const Tensor& x);

struct AttentionOptions {
    /// Four dimensions that broadcast to [N,heads,queries,keys]: true where a key is seen, or a bias.
    Tensor mask;
    bool causal = false;
};

/// Scaled dot-product attention along L of [N,L,...,C], in the shape of `query`. Dimensions between L and C
/// count as more heads, so a clip [B,F,H,W,C] attends over its frames at each pixel without a copy.
Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, int64_t headSize,
                 const AttentionOptions& options = {});

/// The mean and the unbiased standard deviation, plus `eps` [3,1], of each colour of `patches`
/// [...,3,pixels].
std::tuple<Tensor, Tensor> patchStatistics(const Tensor& patches, const Tensor& eps);

/// VideoMAE's loss: the mean squared error of `prediction` [B,K,3,pixels] for the `tokens` [B,K] of the bytes
/// `patches` [B,N,3,pixels], each normalised by its patchStatistics(). Also gives the loss of predicting
/// zeros.
std::tuple<Tensor, Tensor> patchLoss(const Tensor& prediction, const Tensor& patches, const Tensor& tokens,
                                     const Tensor& eps);

/// Fills the contiguous `weight`, in its own dtype, from what nf4::quantize() gave. It records no gradient.
void dequantizeNf4(const Tensor& packed, const Tensor& weight);

/// Lists of one length, in fp32 but for the copies.
struct AdamWTensors {
    Tensors params;
    Tensors grads;
    Tensors expAvgs;
    Tensors expAvgSqs;
    Tensors steps;   ///< scalars, which it advances
    Tensors copies;  ///< each takes its parameter's new values, if it is defined
};

/// One AdamW update in place, of gradients times the scalar `gradScale` if that is defined. It records no
/// gradient, and may change the gradients.
void adamW(const AdamWTensors& tensors, const Tensor& gradScale, double lr, double beta1, double beta2,
           double eps, double weightDecay);

/// One AdamW update in place, with moments in bitsandbytes' blockwise 8-bit format. `state` is state1,
/// state2, absmax1 and absmax2, and `step` counts from 1. All tensors are contiguous. It records no gradient.
void adamW8bit(const Tensor& param, const Tensor& grad, at::TensorList state, int64_t step, double lr,
               double beta1, double beta2, double eps, double weightDecay);

/// Whether the norm or activation that gave `x` is cheap enough to run again in the backward pass, so that
/// `x` can be freed. True on the CPU, in fp32.
bool rematerializationPays(const Tensor& x);

}  // namespace reelsmith::ops
