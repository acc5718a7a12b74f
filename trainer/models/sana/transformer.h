#pragma once

// SANA-Video's linear-attention transformer, with the classes and keys of diffusers'
// transformer_sana_video.py. The same weights take a whole video at once, or causally one chunk after
// another.

#include "trainer/models/sana/kv_cache.h"
#include "trainer/models/video_transformer.h"
#include "trainer/nn/dit_layers.h"

namespace reelsmith {

// In the layers below, `past` is the state of the earlier chunks. `state`, unless null, gets this chunk's.

/// ReLU linear attention, with RoPE in the numerator.
class SanaLinearAttention : private QkNormAttention {
public:
    SanaLinearAttention(const Weights& w, const QkNormAttention::Options& options)
        : QkNormAttention(w, options) {}

    Tensor operator()(const Tensor& hiddenStates, const Tensor& rotaryEmb, const SanaBlockState& past,
                      SanaBlockState* state) const;
};

/// A gated MBConv on each frame, and then a residual convolution over three frames.
class GLUMBTempConv {
public:
    GLUMBTempConv(const Weights& w, int64_t width, int64_t innerWidth);

    Tensor operator()(const Tensor& hiddenStates, const SanaBlockState& past, SanaBlockState* state) const;

private:
    Linear convInverted_;
    Conv2d convDepth_;
    Linear convPoint_;
    Parameter convTemp_;
};

class SanaVideoTransformerBlock {
public:
    SanaVideoTransformerBlock(const Weights& w, const TransformerSizes& sizes);

    /// hiddenStates [B,f,rows,cols,width] in fp32, timestep [B,1 or f,6,width]
    Tensor operator()(Tensor hiddenStates, const EncoderStates& encoderHiddenStates, const Tensor& timestep,
                      const Tensor& rotaryEmb, const SanaBlockState& past, SanaBlockState* state) const;

private:
    Parameter scaleShiftTable_;
    AdaLayerNorm norm1_;
    SanaLinearAttention attn1_;
    CrossAttention attn2_;
    AdaLayerNorm norm2_;
    GLUMBTempConv ff_;
};

/// Rows of zeros in the text are masked, unless the conditioning has a mask of its own.
class SanaVideoTransformer3DModel : public VideoTransformer {
public:
    static constexpr double normEps = 1e-6;

    SanaVideoTransformer3DModel(const Weights& root, const TransformerSizes& sizes);

    Tensor operator()(const Tensor& latents, const Tensor& timesteps,
                      const Conditioning& conditioning) const override {
        return (*this)(latents, timesteps, conditioning, SanaKvCache());
    }
    /// For the chunk that follows those in `cache`.
    Tensor operator()(const Tensor& chunk, const Tensor& timesteps, const Conditioning& conditioning,
                      const SanaKvCache& cache) const;
    /// Adds that chunk to `cache`, without gradients.
    void updateCache(const Tensor& chunk, const Tensor& timesteps, const Conditioning& conditioning,
                     SanaKvCache& cache) const;

private:
    Tensor embedTime(const Tensor& timesteps) const;
    /// The tokens after the last block. Fills `states`, one for each block, unless it is null.
    Tensor runBlocks(const Tensor& latents, const Tensor& embeddedTimestep, const Conditioning& conditioning,
                     const SanaKvCache& cache, std::vector<SanaBlockState>* states) const;

    int64_t headSize_;
    PatchEmbedding patchEmbedding_;
    TimestepEmbedding timestepEmbedder_;
    Linear timeEmbedLinear_;
    TextProjection captionProjection_;
    RMSNorm captionNorm_;
    std::vector<SanaVideoTransformerBlock> transformerBlocks_;
    FinalLayer finalLayer_;
};

}  // namespace reelsmith
