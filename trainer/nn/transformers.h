#pragma once

// The transformers inside a UNet: GroupNorm, a projection in, one block, a projection out and a residual.

#include "trainer/nn/attention.h"

namespace reelsmith {

/// Attention over the pixels of each frame, and to the text.
class Transformer2DModel {
public:
    /// Without `useLinearProjection`, as in Stable Diffusion 1, the projections are stored as 1×1
    /// convolutions.
    Transformer2DModel(const Weights& w, int64_t channels, int64_t groups, const Attention::Options& inner,
                       bool useLinearProjection = true);

    /// clip [B,F,H,W,C], text [B,T,D], image [B,I,E], reference [B,R,C]
    Tensor operator()(const Tensor& clip, const Tensor& text, const Tensor& image = {},
                      const Tensor& reference = {}) const;
    /// [B,1,H,W,C] -> [B,H*W,C]: the input of self-attention, to be the `reference` of this layer's twin.
    Tensor referenceFeatures(const Tensor& picture) const;

private:
    Deferred<GroupNorm> norm_;
    Linear projIn_;
    BasicTransformerBlock block_;
    Linear projOut_;
};

/// Attention over the frames at each pixel.
class TransformerTemporalModel {
public:
    TransformerTemporalModel(const Weights& w, int64_t channels, int64_t groups,
                             const Attention::Options& inner);

    Tensor operator()(const Tensor& clip) const;  // [B,F,H,W,C]

private:
    Deferred<GroupNorm> norm_;
    Linear projIn_;
    BasicTransformerBlock block_;
    Linear projOut_;
};

}  // namespace reelsmith
