#pragma once

// Wan 2.1's text-to-video transformer, with the classes and keys of diffusers' transformer_wan.py.

#include "trainer/models/video_transformer.h"
#include "trainer/nn/dit_layers.h"

namespace reelsmith {

/// Self-attention over all of a video's tokens, with RoPE: diffusers' WanAttnProcessor.
class WanAttention : private QkNormAttention {
public:
    WanAttention(const Weights& w, const QkNormAttention::Options& options) : QkNormAttention(w, options) {}

    Tensor operator()(const DeferredTensor& hiddenStates, const Tensor& rotaryEmb) const;
};

class WanTransformerBlock {
public:
    WanTransformerBlock(const Weights& w, const TransformerSizes& sizes);

    /// hiddenStates [B,f,rows,cols,width], temb [B,1 or f,6,width], rotaryEmb from ropeFrequencies()
    Tensor operator()(const Tensor& hiddenStates, const EncoderStates& encoderHiddenStates,
                      const Tensor& temb, const Tensor& rotaryEmb) const;

private:
    Parameter scaleShiftTable_;
    AdaLayerNorm norm1_;
    WanAttention attn1_;
    LayerNorm norm2_;
    CrossAttention attn2_;
    AdaLayerNorm norm3_;
    GeluFeedForward ffn_;
};

/// Padding in the text is attended to, as in the model's training, unless the conditioning has a mask.
class WanTransformer3DModel : public VideoTransformer {
public:
    static constexpr double eps = 1e-6;
    static constexpr int64_t freqDim = 256;  ///< of a timestep's sinusoids

    WanTransformer3DModel(const Weights& root, const TransformerSizes& sizes);

    Tensor operator()(const Tensor& latents, const Tensor& timesteps,
                      const Conditioning& conditioning) const override;

private:
    int64_t headSize_;
    PatchEmbedding patchEmbedding_;
    TimestepEmbedding timeEmbedder_;
    Linear timeProj_;
    TextProjection textEmbedder_;
    std::vector<WanTransformerBlock> blocks_;
    FinalLayer finalLayer_;
};

}  // namespace reelsmith
