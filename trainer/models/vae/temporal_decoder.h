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
    /// A spatial resnet, blended with a temporal one by a learned factor.
    class SpatioTemporalResBlock {
    public:
        SpatioTemporalResBlock(const Weights& w, int64_t in, int64_t out, int64_t groups);
        Tensor operator()(const Tensor& clip) const;

    private:
        ResnetBlock2D spatialResBlock_;
        GroupNorm norm1_;
        TemporalConv conv1_;
        GroupNorm norm2_;
        TemporalConv conv2_;
        Parameter mixFactor_;
    };

    struct UpBlock {
        std::vector<SpatioTemporalResBlock> resnets;
        std::optional<Upsample2D> upsampler;
    };

    Conv2d convIn_;
    std::vector<SpatioTemporalResBlock>
        midResnets_;  // only the first two run, with the attention between them
    GroupNorm midGroupNorm_;
    Attention midAttention_;
    std::vector<UpBlock> upBlocks_;
    GroupNorm convNormOut_;
    Conv2d convOut_;
    TemporalConv timeConvOut_;
};

}  // namespace reelsmith
