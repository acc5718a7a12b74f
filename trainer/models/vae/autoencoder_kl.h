#pragma once

#include "trainer/base/io/files.h"
#include "trainer/nn/attention.h"
#include "trainer/nn/resnet.h"

namespace reelsmith {

/// The defaults are Stable Diffusion's.
struct AutoencoderConfig {
    Shape widths{128, 256, 512, 512};
    int64_t layersPerBlock = 2;
    int64_t latentChannels = 4;
    int64_t groups = 32;
    double scalingFactor = 0.18215;  ///< brings latents to the size that a denoiser was trained on

    /// The decoder is Stable Video Diffusion's, and an AutoencoderKL has only the encoder.
    bool temporalDecoder = false;

    /// Pixels per latent, along each side.
    int64_t reduction() const { return int64_t{1} << (widths.size() - 1); }

    static AutoencoderConfig read(const fs::path& folder) { return readAs(folder, false); }
    static AutoencoderConfig readAs(const fs::path& folder, bool temporalDecoder);
};

/// A Gaussian for each latent, in fp32.
struct DiagonalGaussianDistribution {
    Tensor mean;
    Tensor logvar;

    Tensor stddev() const { return at::exp(0.5 * logvar); }
    Tensor sample(const Tensor& noise) const { return mean + stddev() * noise; }
    /// The KL divergence from a unit Gaussian, for each latent.
    Tensor kl() const { return 0.5 * (mean.square() + logvar.exp() - 1 - logvar); }
};

/// Stable Diffusion's image autoencoder, with the keys of diffusers' AutoencoderKL. Latents are unscaled.
class AutoencoderKL {
public:
    AutoencoderKL(const Weights& w, const AutoencoderConfig& config);

    /// The weights in `folder`, with the attention keys of older releases renamed.
    static TensorFile openWeights(const fs::path& folder);

    DiagonalGaussianDistribution encode(const Tensor& pixels) const;  // [...,H,W,3] in [-1,1] -> [...,h,w,C]
    Tensor decode(const Tensor& latents) const;

private:
    /// A resnet, single-head attention over all pixels, and another resnet.
    class MidBlock {
    public:
        MidBlock(const Weights& w, int64_t width, GroupNormOptions norm);
        Tensor operator()(Tensor x) const;

    private:
        ResnetBlock2D resnet0_;
        GroupNorm groupNorm_;
        Attention attention_;
        ResnetBlock2D resnet1_;
    };

    /// What the encoder and the decoder have in common.
    template <typename Sampler>
    struct Network {
        Network(const Weights& w, int64_t in, int64_t out, const AutoencoderConfig& config);

        Conv2d convIn;
        std::vector<std::vector<ResnetBlock2D>> blocks;
        std::vector<Sampler> samplers;  // after each block but the last
        MidBlock midBlock;
        GroupNormSiLU convNormOut;
        Conv2d convOut;
    };

    Network<Downsample2D> encoder_;
    Conv2d quantConv_;
    std::optional<Conv2d> postQuantConv_;
    std::optional<Network<Upsample2D>> decoder_;
};

}  // namespace reelsmith
