#pragma once

#include "trainer/engine/recipe.h"
#include "trainer/models/unet/pose_guider.h"
#include "trainer/models/unet/unet_motion_model.h"
#include "trainer/recipes/common/lora/lora_training.h"

namespace reelsmith::pose {

struct DenoiserConfig {
    UNetMotionConfig reference;
    UNetMotionConfig main;
    PoseGuiderConfig guider;
    int64_t featureWidth = 0;  ///< of the image encoder's tokens
    bool fusesFromMiddle = false;
    bool fixesReferenceTime = true;

    /// As the `model` settings say, for a base UNet of the sizes `base`. Throws ConfigError.
    static DenoiserConfig from(const Config& config, const UNetMotionConfig& base, int64_t featureWidth);
};

/// The four networks that train.
class Denoiser {
public:
    /// With `settings`, the UNets have the adapters that those ask for.
    explicit Denoiser(const DenoiserConfig& config, const Config* settings = nullptr);

    const DenoiserConfig& sizes() const { return sizes_; }
    /// Their names are the prefixes of their keys in RealisDance's checkpoints.
    std::vector<Network> networks();
    ParameterSet& referenceParameters() { return referenceParameters_; }
    ParameterSet& mainParameters() { return mainParameters_; }

    /// Who to draw.
    struct ReferenceFeatures {
        Tensor context;       ///< [B,T,D], for cross-attention
        NamedTensors tokens;  ///< for self-attention; none if the reference is dropped
    };
    /// From the image encoder's `features` [B,T,E] alone.
    ReferenceFeatures withoutReference(const Tensor& features) const { return {projector_(features), {}}; }
    /// Also from the reference's clean `latents` [B,1,h,w,C], for the main UNet at `timesteps`.
    ReferenceFeatures appearance(const Tensor& features, const Tensor& latents,
                                 const Tensor& timesteps) const;

    /// Of bytes [B,F,H,W,9].
    std::vector<Tensor> residuals(const Tensor& controls) const {
        return guider_(controls.to(at::kFloat) / 255);
    }

    /// [B,F,h,w,C] -> the same
    Tensor operator()(const Tensor& noisy, const Tensor& timesteps, const ReferenceFeatures& appearance,
                      const std::vector<Tensor>& residuals) const;

private:
    /// From the image encoder's tokens to the context of both UNets. A new one gives zeros.
    class Projector {
    public:
        Projector(const Weights& w, int64_t in, int64_t out);
        Tensor operator()(const Tensor& x) const { return out_(norm_(direct_(x) + feedForward_(x))); }

    private:
        Linear direct_;
        FeedForward feedForward_;
        LayerNorm norm_;
        Linear out_;
    };

    DenoiserConfig sizes_;
    ParameterSet projectorParameters_;
    ParameterSet referenceParameters_;
    ParameterSet guiderParameters_;
    ParameterSet mainParameters_;
    Projector projector_;
    UNetMotionModel reference_;
    PoseGuider guider_;
    UNetMotionModel main_;
};

}  // namespace reelsmith::pose
