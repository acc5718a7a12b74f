#pragma once

#include "trainer/models/video_transformer.h"
#include "trainer/nn/dit_layers.h"
#include "trainer/nn/resnet.h"

namespace reelsmith {

/// Wan 2.1's text-to-video transformer, with the keys of diffusers' WanTransformer3DModel.
class WanTransformer : public VideoTransformer {
public:
    WanTransformer(const Weights& root, const TransformerSizes& sizes);

    Tensor operator()(const Tensor& noisy, const Tensor& timesteps, const Prompts& prompts) const override;

private:
    class Block {
    public:
        Block(const Weights& w, const TransformerSizes& sizes);

        Tensor operator()(Tensor x, const Tensor& time, const Tensor& text, const Tensor& turns,
                          int64_t switchFrame) const;

    private:
        Parameter table_;
        NormedAttention own_;
        LayerNorm textNorm_;
        NormedAttention toText_;
        Linear expand_;
        Linear contract_;
    };

    int64_t headSize_;
    PatchEmbedding patches_;
    TimestepEmbedding time_;
    Linear timeToBlocks_;
    TextProjection text_;
    std::vector<Block> blocks_;
    PatchHead head_;
};

}  // namespace reelsmith
