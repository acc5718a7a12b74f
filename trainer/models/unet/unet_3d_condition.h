#pragma once

#include "trainer/base/io/files.h"
#include "trainer/models/unet/unet_body.h"
#include "trainer/nn/transformers.h"

namespace reelsmith {

/// The defaults are the published ModelScope model.
struct UNet3DConfig : UNetLayout {
    int64_t headSize = 64;

    static UNet3DConfig read(const fs::path& folder);
};

/// ModelScope's text-to-video denoiser, with the keys of diffusers' UNet3DConditionModel.
class UNet3DConditionModel {
public:
    UNet3DConditionModel(const Weights& w, const UNet3DConfig& config);

    /// latents [B,F,H,W,C], timesteps [B], text [B,T,D] -> [B,F,H,W,C]
    Tensor operator()(const Tensor& latents, const Tensor& timesteps, const Tensor& text,
                      const DropoutArgs& pass = {}) const;

private:
    struct Conditions {
        Tensor time;
        Tensor text;
        const DropoutArgs* pass;
    };

    /// Convolution in space and in time, then, where the level has it, attention in space and in time.
    class Stage {
    public:
        Stage(const Weights& level, const StagePlace& place, const UNet3DConfig& config);
        Tensor operator()(Tensor x, const Conditions& conditions) const;

    private:
        ResnetBlock2D residual_;
        TemporalConvLayer temporalConv_;
        std::optional<Transformer2DModel> attention_;
        std::optional<TransformerTemporalModel> tempAttention_;
    };

    TimestepEmbedding time_;
    Conv2d convIn_;
    TransformerTemporalModel transformerIn_;
    UNetBody<Stage> body_;
};

}  // namespace reelsmith
