#pragma once

#include "trainer/models/unet/unet_body.h"
#include "trainer/nn/motion_module.h"
#include "trainer/nn/transformers.h"

namespace reelsmith {

/// `norm.pooled` chooses the statistics of the resnets and of the last norm.
struct UNetMotionConfig : UNetLayout {
    Shape heads{8, 8, 8, 8};  ///< of spatial attention, for each of `widths`
    bool useLinearProjection = false;

    // The rest is not in a config.json.
    std::optional<MotionOptions> motion;  ///< without, each frame is an image by itself
    bool useMotionMidBlock = false;
    int64_t extraChannels = 0;  ///< follow `inChannels`; their weights are zero if a file lacks them
    int64_t imageWidth = 0;     ///< of IP-Adapter's image tokens; 0 is none

    /// From the folder of a diffusers UNet2DConditionModel, as of Stable Diffusion 1 or 2.
    static UNetMotionConfig read(const fs::path& folder);
};

/// Stable Diffusion's UNet on each frame of a clip, with AnimateDiff's motion modules between its layers.
class UNetMotionModel {
public:
    UNetMotionModel(const Weights& w, const UNetMotionConfig& config);

    /// Whether a tensor of that name is in the image model's own file.
    static bool isBaseKey(const std::string& name);
    static bool isMotionKey(const std::string& name);

    struct Context {
        Tensor text;        ///< [B,T,textWidth]
        Tensor image;       ///< [B,I,imageWidth], or undefined
        Tensor tembOffset;  ///< [B,timeWidth()], added to the timestep's embedding; or undefined
        /// Further tokens for the self-attention of some transformers, as referenceFeatures() gives them.
        NamedTensors reference;
        std::vector<Tensor> residuals;  ///< none, or one for after conv_in and one for each down block
    };
    /// latents [B,F,H,W,inChannels+extraChannels], timesteps [B] -> [B,F,H,W,outChannels]
    Tensor operator()(const Tensor& latents, const Tensor& timesteps, const Context& context) const;
    /// For a picture's latents [B,1,H,W,C]: the tokens of each transformer's self-attention, or only of those
    /// from the mid block on.
    NamedTensors referenceFeatures(const Tensor& latents, const Tensor& timesteps, const Context& context,
                                   bool fromMidBlock) const;

private:
    struct LayerInputs {
        Tensor temb;
        const Context* context;
        NamedTensors* features = nullptr;
        bool includesDownBlocks = true;
    };

    /// A resnet, then spatial attention and a motion module where the block has them.
    class UNetLayer {
    public:
        UNetLayer(const Weights& block, const LayerPosition& position, const UNetMotionConfig& config);
        Tensor operator()(Tensor x, const LayerInputs& inputs) const;

    private:
        ResnetBlock2D resnet_;
        std::optional<Transformer2DModel> attention_;
        std::optional<MotionModule> motionModule_;
        std::string name_;  // pairs it with its twin in another UNet
    };

    TimestepEmbedding timeEmbedding_;
    Conv2d convIn_;
    UNetBody<UNetLayer> body_;
};

}  // namespace reelsmith
