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
                      const DropoutArgs& dropout = {}) const;

private:
    struct LayerInputs {
        Tensor temb;
        Tensor text;
        const DropoutArgs* dropout;
    };

    /// Convolution in space and in time, then, where the block has it, attention in space and in time.
    class UNetLayer {
    public:
        UNetLayer(const Weights& block, const LayerPosition& position, const UNet3DConfig& config);
        Tensor operator()(Tensor x, const LayerInputs& inputs) const;

    private:
        ResnetBlock2D resnet_;
        TemporalConvLayer tempConv_;
        std::optional<Transformer2DModel> attention_;
        std::optional<TransformerTemporalModel> tempAttention_;
    };

    TimestepEmbedding timeEmbedding_;
    Conv2d convIn_;
    TransformerTemporalModel transformerIn_;
    UNetBody<UNetLayer> body_;
};

}  // namespace reelsmith
