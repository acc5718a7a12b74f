#pragma once

#include "trainer/nn/layers.h"

namespace reelsmith {

/// Scaled dot-product attention along dimension 1 of [N,L,...,C]. Dimensions between L and C count as
/// more heads, so a clip [B,F,H,W,C] attends over its frames at each pixel without being rearranged.
Tensor attend(const Tensor& query, const Tensor& key, const Tensor& value, int64_t headSize,
              bool causal = false);

/// Multi-head attention with diffusers' names.
class Attention {
public:
    struct Options {
        int64_t width;
        int64_t headSize;
        int64_t contextWidth = width;
        bool inputBias = false;
    };
    Attention(const Weights& w, const Options& options);

    Tensor operator()(const Tensor& x) const { return (*this)(x, x); }
    Tensor operator()(const Tensor& x, const Tensor& context) const;

private:
    Linear query_;
    Linear key_;
    Linear value_;
    Linear out_;
    int64_t headSize_;
};

/// Two attentions and a GEGLU feed-forward, each after a LayerNorm and with a residual.
class TransformerBlock {
public:
    /// `options.contextWidth` is that of the second attention.
    TransformerBlock(const Weights& w, const Attention::Options& options);

    /// x is [N,L,...,C], and both attentions are over L.
    Tensor operator()(Tensor x) const;
    /// x is [B*F,L,C]. The second attention is to `context` [B,T,D], projected once for all F frames.
    Tensor operator()(Tensor x, const Tensor& context) const;

private:
    Tensor feedForward(const Tensor& x) const;

    LayerNorm norm1_;
    LayerNorm norm2_;
    LayerNorm norm3_;
    Attention attention1_;
    Attention attention2_;
    Linear expand_;
    Linear contract_;
};

/// Transformer blocks inside a convolutional network: GroupNorm, a projection in and out, a residual.
class ClipTransformer {
public:
    ClipTransformer(const Weights& w, int64_t channels, int64_t groups, const Attention::Options& inner);

    /// Over the pixels of each frame of [B,F,H,W,C], and to `text` [B,T,D].
    Tensor spatial(const Tensor& clip, const Tensor& text) const;
    /// Over the frames at each pixel of [B,F,H,W,C].
    Tensor temporal(const Tensor& clip) const;

private:
    GroupNorm norm_;
    Linear projectIn_;
    TransformerBlock block_;
    Linear projectOut_;
};

}  // namespace reelsmith
