#pragma once

#include "trainer/base/files.h"
#include "trainer/models/unet_body.h"
#include "trainer/nn/attention.h"

namespace reelsmith {

/// The defaults are the published ModelScope model.
struct UNet3dConfig : UNetLayout {
    int64_t headSize = 64;

    static UNet3dConfig read(const fs::path& folder);
};

/// ModelScope's text-to-video denoiser, with the keys of diffusers' UNet3DConditionModel.
class UNet3d {
public:
    UNet3d(const Weights& w, const UNet3dConfig& config);

    /// latents [B,F,H,W,C], timesteps [B], text [B,T,D] -> [B,F,H,W,C]
    Tensor operator()(const Tensor& latents, const Tensor& timesteps, const Tensor& text,
                      const Pass& pass = {}) const;

private:
    struct Conditions {
        Tensor time;
        Tensor text;
        const Pass* pass;
    };

    /// Convolution in space and in time, then, where the level has it, attention in space and in time.
    class Stage {
    public:
        Stage(const Weights& level, const StagePlace& place, const UNet3dConfig& config);
        Tensor operator()(Tensor x, const Conditions& conditions) const;

    private:
        ResidualBlock residual_;
        TemporalConvBlock temporalConv_;
        std::optional<std::pair<ClipTransformer, ClipTransformer>> transformers_;
    };

    TimeEmbedding time_;
    Conv2d convIn_;
    ClipTransformer transformerIn_;
    UNetBody<Stage> body_;
};

}  // namespace reelsmith
