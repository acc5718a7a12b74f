#pragma once

#include "trainer/models/vae/autoencoder_kl.h"

namespace reelsmith {

/// The decoder of Stable Video Diffusion's autoencoder, in which frames see their neighbours. Its keys are
/// those under `decoder` in diffusers' AutoencoderKLTemporalDecoder.
class TemporalDecoder {
public:
    TemporalDecoder(const Weights& w, const AutoencoderConfig& config);

    Tensor operator()(const Tensor& latents) const;  // unscaled [B,F,h,w,C] -> [B,F,H,W,3]

private:
    /// A residual block in space, and a learned share of one along time.
    class Block {
    public:
        Block(const Weights& w, int64_t in, int64_t out, int64_t groups);
        Tensor operator()(const Tensor& clip) const;

    private:
        ResnetBlock2D spatial_;
        GroupNorm norm1_;
        TemporalConv conv1_;
        GroupNorm norm2_;
        TemporalConv conv2_;
        Parameter mix_;
    };

    struct Level {
        std::vector<Block> blocks;
        std::optional<Upsample2D> upsample;
    };

    Conv2d convIn_;
    std::vector<Block> middle_;  // only the first two run, with the attention between them
    GroupNorm attentionNorm_;
    Attention attention_;
    std::vector<Level> levels_;
    GroupNorm normOut_;
    Conv2d convOut_;
    TemporalConv timeOut_;
};

}  // namespace reelsmith
