#pragma once

#include "trainer/models/unet/unet_body.h"
#include "trainer/nn/motion_module.h"
#include "trainer/nn/transformers.h"

namespace reelsmith {

/// `norm.pooled` chooses the statistics of the residual blocks and of the last norm.
struct UNetMotionConfig : UNetLayout {
    Shape heads{8, 8, 8, 8};  ///< of spatial attention, for each of `widths`
    bool useLinearProjection = false;

    // The rest is not in a config.json.
    std::optional<MotionOptions> motion;  ///< without, each frame is an image by itself
    bool useMotionMidBlock = false;
    int64_t extraChannels = 0;  ///< follow `inChannels`; their weights are zero if a file lacks them
    int64_t imageWidth = 0;     ///< of the second context of cross-attention; 0 is none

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
        Tensor text;       ///< [B,T,textWidth]
        Tensor image;      ///< [B,I,imageWidth], or undefined
        Tensor timeShift;  ///< [B,timeWidth()], added to the timestep's embedding; or undefined
        /// Further tokens for the self-attention of some transformers, as referenceFeatures() gives them.
        NamedTensors reference;
        std::vector<Tensor> residuals;  ///< none, or one for after conv_in and one for each level down
    };
    /// latents [B,F,H,W,inChannels+extraChannels], timesteps [B] -> [B,F,H,W,outChannels]
    Tensor operator()(const Tensor& latents, const Tensor& timesteps, const Context& context) const;
    /// For a picture's latents [B,1,H,W,C]: the tokens of each transformer's self-attention, or only of those
    /// from the middle on.
    NamedTensors referenceFeatures(const Tensor& latents, const Tensor& timesteps, const Context& context,
                                   bool fromMiddle) const;

private:
    struct Conditions {
        Tensor time;
        const Context* context;
        NamedTensors* recorded = nullptr;
        bool recordsDown = true;
    };

    /// Convolution, then where the place has them attention in space and a motion module.
    class Stage {
    public:
        Stage(const Weights& level, const StagePlace& place, const UNetMotionConfig& config);
        Tensor operator()(Tensor x, const Conditions& conditions) const;

    private:
        ResnetBlock2D residual_;
        std::optional<Transformer2DModel> transformer_;
        std::optional<MotionModule> motion_;
        std::string name_;  // pairs it with its twin in another UNet
    };

    TimestepEmbedding time_;
    Conv2d convIn_;
    UNetBody<Stage> body_;
};

}  // namespace reelsmith
