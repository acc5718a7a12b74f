#pragma once

#include "trainer/nn/layers.h"

namespace reelsmith {

/// ATen's, on [N,heads,L,D], but never with a kernel that is known to fail on these sizes.
Tensor scaledDotProductAttention(const Tensor& query, const Tensor& key, const Tensor& value,
                                 const Tensor& mask = {}, bool causal = false);

/// Scaled dot-product attention along dimension 1 of [N,L,...,C]. Dimensions between L and C count as
/// more heads, so a clip [B,F,H,W,C] attends over its frames at each pixel without being rearranged.
Tensor attend(const Tensor& query, const Tensor& key, const Tensor& value, int64_t headSize,
              bool causal = false);

/// Multi-head attention.
class Attention {
public:
    struct Options {
        int64_t width;
        int64_t headSize;
        int64_t crossAttentionDim = width;
        bool qkvBias = false;
        int64_t imageWidth = 0;  ///< of a second context, with `to_k_ip` and `to_v_ip` of its own; 0 is none
    };
    struct Projections {
        Linear query;
        Linear key;
        Linear value;
        Linear out;
    };
    /// With diffusers' names.
    Attention(const Weights& w, const Options& options);
    Attention(Projections projections, int64_t headSize)
        : project_(std::move(projections)), headSize_(headSize) {}

    Tensor operator()(const Tensor& x) const { return (*this)(x, x); }
    /// Of each token to itself and those before it.
    Tensor causal(const Tensor& x) const;
    /// The attention to `image`, if that is defined, has its own softmax and is added before `to_out`.
    Tensor operator()(const Tensor& x, const Tensor& context, const Tensor& image = {}) const;
    /// Of each frame in x [B*F,L,C] to itself and to its clip's `reference` [B,R,C], in one softmax.
    Tensor withReference(const Tensor& x, const Tensor& reference) const;

private:
    Projections project_;
    std::optional<Linear> imageKey_;
    std::optional<Linear> imageValue_;
    int64_t headSize_;
};

/// A feed-forward layer whose hidden values are gated by GELU (GEGLU), with diffusers' names.
class FeedForward {
public:
    FeedForward(const Weights& w, int64_t in, int64_t hidden, int64_t out);

    Tensor operator()(const Tensor& x) const;

private:
    Linear expand_;
    Linear contract_;
};

/// Two attentions and a GEGLU feed-forward, each after a LayerNorm and with a residual.
class BasicTransformerBlock {
public:
    /// `options.crossAttentionDim` is that of the second attention.
    BasicTransformerBlock(const Weights& w, const Attention::Options& options);

    /// x is [N,L,...,C], and both attentions are over L.
    Tensor operator()(Tensor x) const;
    /// x is [B*F,L,C]. The second attention is to `context` [B,T,D], projected once for all F frames.
    /// The first is also to `reference` [B,R,C], if that is defined.
    Tensor operator()(Tensor x, const Tensor& context, const Tensor& image = {},
                      const Tensor& reference = {}) const;
    /// What the first attention takes.
    Tensor normalised(const Tensor& x) const { return norm1_(x); }

private:
    LayerNorm norm1_;
    LayerNorm norm2_;
    LayerNorm norm3_;
    Attention attention1_;
    Attention attention2_;
    FeedForward feedForward_;
};

/// Transformer blocks inside a convolutional network: GroupNorm, a projection in and out, a residual.
class Transformer2DModel {
public:
    /// Stable Diffusion 1 stores the two projections `asConvolutions`.
    Transformer2DModel(const Weights& w, int64_t channels, int64_t groups, const Attention::Options& inner,
                       bool asConvolutions = false);

    /// Over the pixels of each frame of [B,F,H,W,C], and to `text` [B,T,D] and `image` [B,I,E].
    Tensor spatial(const Tensor& clip, const Tensor& text, const Tensor& image = {},
                   const Tensor& reference = {}) const;
    /// [B,1,H,W,C] -> [B,H*W,C]: what spatial() attends over, to be the `reference` of this layer's twin.
    Tensor asReference(const Tensor& picture) const;
    /// Over the frames at each pixel of [B,F,H,W,C].
    Tensor temporal(const Tensor& clip) const;

private:
    GroupNorm norm_;
    Linear projectIn_;
    BasicTransformerBlock block_;
    Linear projectOut_;
};

}  // namespace reelsmith
