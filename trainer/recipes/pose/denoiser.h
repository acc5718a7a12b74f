#pragma once

#include "trainer/engine/recipe.h"
#include "trainer/models/unet/pose_guider.h"
#include "trainer/models/unet/unet_motion_model.h"
#include "trainer/recipes/common/lora/lora_training.h"

namespace reelsmith::pose {

struct DenoiserConfig {
    UNetMotionConfig unetRef;
    UNetMotionConfig unetMain;
    PoseGuiderConfig poseGuider;
    int64_t imageEmbedDim = 0;
    bool fusesMidUp = false;  ///< the down blocks do not attend to the reference
    bool fixesReferenceTimestep = true;

    /// From the `model` settings and the base model's UNet. Throws ConfigError.
    static DenoiserConfig from(const Config& config, const UNetMotionConfig& base, int64_t imageEmbedDim);

    /// True in stage 2.
    bool hasMotion() const { return unetMain.motion.has_value(); }
};

/// RealisDance's four trainable networks.
class Denoiser {
public:
    explicit Denoiser(DenoiserConfig config, const LoraOptions& lora = {});

    const DenoiserConfig& config() const { return config_; }
    /// Their names are the prefixes of their keys in RealisDance's checkpoints.
    std::vector<Network> networks();
    ParameterSet& unetRefParameters() { return unetRefParameters_; }
    ParameterSet& unetMainParameters() { return unetMainParameters_; }

    /// The main UNet's conditions from the reference image.
    struct ReferenceFeatures {
        Tensor encoderHiddenStates;  ///< [B,T,D], for cross-attention
        NamedTensors hiddenStates;   ///< of the reference UNet, for self-attention; empty if it is dropped
    };
    /// From the image encoder's `imageEmbeds` [B,T,E] alone.
    ReferenceFeatures withoutReference(const Tensor& imageEmbeds) const {
        return {clipProjector_(imageEmbeds), {}};
    }
    /// Also from the reference's clean `latents` [B,1,h,w,C], for the main UNet at `timesteps`.
    ReferenceFeatures encodeReference(const Tensor& imageEmbeds, const Tensor& latents,
                                      const Tensor& timesteps) const;

    /// What the pose guider adds to the main UNet's hidden states, for bytes [B,F,H,W,9].
    std::vector<Tensor> poseResiduals(const Tensor& controls) const {
        return poseGuider_(controls.to(at::kFloat) / 255);
    }

    /// [B,F,h,w,C] -> the same
    Tensor operator()(const Tensor& sample, const Tensor& timesteps, const ReferenceFeatures& reference,
                      const std::vector<Tensor>& residuals) const;

private:
    /// Projects image embeddings to the encoder hidden states of both UNets. It starts with an output of
    /// zero.
    class Projector {
    public:
        Projector(const Weights& w, int64_t in, int64_t out);
        Tensor operator()(const Tensor& x) const { return postProj_(postNorm_(identity_(x) + ff_(x))); }

    private:
        Linear identity_;
        FeedForward ff_;
        LayerNorm postNorm_;
        Linear postProj_;
    };

    DenoiserConfig config_;
    ParameterSet clipProjectorParameters_;
    ParameterSet unetRefParameters_;
    ParameterSet poseGuiderParameters_;
    ParameterSet unetMainParameters_;
    Projector clipProjector_;
    UNetMotionModel unetRef_;
    PoseGuider poseGuider_;
    UNetMotionModel unetMain_;
};

}  // namespace reelsmith::pose
