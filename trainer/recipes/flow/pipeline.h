#pragma once

#include <deque>

#include "trainer/config/recipe/clip_requirements.h"
#include "trainer/diffusion/flow.h"
#include "trainer/recipes/common/lora/lora_options.h"
#include "trainer/recipes/common/video/components.h"

namespace reelsmith::flow {

struct Denoiser {
    DenoiserSpec spec;
    SigmaRange sigmas;   ///< the levels that it takes, with `model.boundary`
    bool trains = true;  ///< false for an expert that only previews use
    ParameterSet parameters;
    std::unique_ptr<VideoTransformer> transformer;

    /// The velocity of `noisy` [B,f,h,w,C] at `timesteps` [B]. Any clean frames of the conditioning replace
    /// its first ones, at timestep 0.
    Tensor operator()(const Tensor& noisy, const Tensor& timesteps, const Conditioning& conditioning) const;
};

/// The networks of a video model of any family.
struct Pipeline {
    /// Declares the denoisers, those that train with the adapters of `lora`, and binds all other networks.
    /// Throws ConfigError.
    Pipeline(const Config& config, const VideoComponents& components, const LoraOptions& lora);

    /// The one whose range has this noise level.
    const Denoiser& denoiserAt(double sigma) const;
    std::vector<const Denoiser*> trainedDenoisers() const;
    ClipRequirements clipRequirements() const;

    std::shared_ptr<const VideoModel> model;
    std::unique_ptr<VideoVae> vae;
    std::unique_ptr<TextEncoder> textEncoder;
    std::vector<ImageEncoder> imageEncoders;
    std::deque<Denoiser> denoisers;  ///< from high noise to low
};

/// `latents` with any clean frames of the conditioning in the place of its first ones.
Tensor withCleanFrames(const Tensor& latents, const Conditioning& conditioning);

}  // namespace reelsmith::flow
