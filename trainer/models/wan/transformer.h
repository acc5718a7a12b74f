#pragma once

// Wan's transformer, with the classes and keys of diffusers' transformer_wan.py.

#include "trainer/models/wan/transformer_config.h"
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
    WanTransformerBlock(const Weights& w, const WanTransformerConfig& config);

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

/// Projects CLIP's tokens to the transformer's width.
class WanImageEmbedding {
public:
    WanImageEmbedding(const Weights& w, const WanTransformerConfig& config);

    Tensor operator()(const Tensor& imageEmbeds) const;  // [B,T,imageDim] -> [B,T,width]

private:
    std::optional<Parameter> posEmbed_;
    LayerNorm norm1_;
    Linear ffNet0Proj_;
    Linear ffNet2_;
    LayerNorm norm2_;
};

/// Padding in the text is attended to, as in the model's training, unless the conditioning has a mask.
class WanTransformer3DModel : public VideoTransformer {
public:
    // In Conditioning::image.
    static constexpr auto conditionName = "condition";       ///< [B,f,h,w,4+C]
    static constexpr auto imageEmbedsName = "image_embeds";  ///< [B,T,imageDim]

    WanTransformer3DModel(const Weights& root, const WanTransformerConfig& config);

    Tensor operator()(const Tensor& latents, const Tensor& timesteps,
                      const Conditioning& conditioning) const override;

private:
    int64_t headSize_;
    bool takesCondition_;
    PatchEmbedding patchEmbedding_;
    TimestepEmbedding timeEmbedder_;
    Linear timeProj_;
    TextProjection textEmbedder_;
    std::optional<WanImageEmbedding> imageEmbedder_;
    std::vector<WanTransformerBlock> blocks_;
    FinalLayer finalLayer_;
};

}  // namespace reelsmith
