#pragma once

#include "trainer/nn/layers.h"

namespace reelsmith {

/// Multi-head attention along L of [N,L,...,C].
class Attention {
public:
    struct Options {
        int64_t width;
        int64_t headSize;
        int64_t crossAttentionDim = width;
        bool qkvBias = false;
        int64_t imageWidth = 0;  ///< of IP-Adapter's context, which has `to_k_ip` and `to_v_ip`; 0 is none
    };
    struct Projections {
        Linear query;
        Linear key;
        Linear value;
        Linear out;
    };
    /// With diffusers' keys.
    Attention(const Weights& w, const Options& options);
    Attention(Projections projections, int64_t headSize);

    Tensor operator()(const Tensor& x) const { return attendToSelf(x, /*causal=*/false); }
    Tensor operator()(const DeferredTensor& x) const { return x.consume(std::cref(*this)); }
    /// Cross-attention. That to `image`, if it is defined, has its own softmax and is added before `to_out`.
    Tensor operator()(const Tensor& x, const Tensor& context, const Tensor& image = {}) const;
    /// Of x [B*F,L,C] to `context` [B,T,D] and `image`, which are projected once for all F frames.
    Tensor operator()(const DeferredTensor& x, const Tensor& context, const Tensor& image) const;
    /// Of each token to itself and those before it.
    Tensor causal(const Tensor& x) const { return attendToSelf(x, /*causal=*/true); }
    /// Of each frame in x [B*F,L,C] to itself and to its clip's `reference` [B,R,C], in one softmax.
    Tensor withReference(const DeferredTensor& x, const Tensor& reference) const;

private:
    Tensor attendToSelf(const Tensor& x, bool causal) const;

    Linear toQ_;
    Linear toK_;
    Linear toV_;
    Linear toOut_;
    std::optional<Linear> toKIp_;
    std::optional<Linear> toVIp_;
    int64_t headSize_;
};

/// diffusers' FeedForward with its default activation, GEGLU.
class FeedForward {
public:
    FeedForward(const Weights& w, int64_t in, int64_t hidden, int64_t out);

    Tensor operator()(const Tensor& x) const;
    Tensor operator()(const DeferredTensor& x) const { return x.consume(std::cref(*this)); }

private:
    Linear net0Proj_;
    Linear net2_;
};

/// Two attentions and a feed-forward layer, each after a LayerNorm and with a residual.
class BasicTransformerBlock {
public:
    /// `options` are those of the second attention.
    BasicTransformerBlock(const Weights& w, const Attention::Options& options);

    /// `tokens` are [N,L,...,C], and both attentions are self-attention over L.
    Tensor operator()(const Tensor& tokens) const;
    /// `tokens` are [B*F,L,C]. The second attention is to `context` [B,T,D] and `image`. The first is also to
    /// `reference` [B,R,C], if that is defined.
    Tensor operator()(const Tensor& tokens, const Tensor& context, const Tensor& image,
                      const Tensor& reference) const;
    Tensor selfAttentionInput(const Tensor& x) const { return norm1_(x); }

private:
    LayerNorm norm1_;
    LayerNorm norm2_;
    LayerNorm norm3_;
    Attention attn1_;
    Attention attn2_;
    FeedForward ff_;
};

}  // namespace reelsmith
