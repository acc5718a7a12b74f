#pragma once

#include "trainer/weights/weights.h"

namespace reelsmith {

/// The sizes that every video transformer has.
struct TransformerSizes {
    int64_t width = 0;
    int64_t headSize = 0;
    int64_t layers = 0;
    int64_t ffnWidth = 0;
    int64_t latentChannels = 0;
    int64_t textWidth = 0;
};

/// What a batch of videos is conditioned on.
struct Conditioning {
    /// diffusers' prompt_embeds, as [S,B,T,D], padded with rows of zeros. S is 1, except in `distill`, where
    /// a second prompt may take over at `switchFrame`.
    Tensor text;
    int64_t switchFrame = 0;  ///< in latent frames
    /// [S,B,T], true for the tokens to attend to. If undefined, a model treats padding as it was trained to.
    Tensor textMask;
    /// The outputs of the model's image encoders by their names, each [B,...].
    NamedTensors image;
    /// For image-to-video: normalised latents [B,n,h,w,C] that stand for the first n frames, or undefined.
    /// They are not noised, have timestep 0, and are left out of the loss.
    Tensor cleanFrames;

    /// With one prompt's embedding [B,T,D] for each sample.
    static Conditioning of(const Tensor& embeddings) { return {.text = embeddings.unsqueeze(0)}; }
    int64_t cleanFrameCount() const { return cleanFrames.defined() ? cleanFrames.size(1) : 0; }
};

/// A denoiser of video latents, trained by flow matching.
class VideoTransformer {
public:
    VideoTransformer() = default;
    VideoTransformer(const VideoTransformer&) = delete;
    VideoTransformer& operator=(const VideoTransformer&) = delete;
    virtual ~VideoTransformer() = default;

    /// Noisy `latents` [B,f,h,w,C] -> the velocity, noise − clean latents, in fp32. `timesteps` run from 0 to
    /// 1000, by sample [B] or by latent frame [B,f].
    virtual Tensor operator()(const Tensor& latents, const Tensor& timesteps,
                              const Conditioning& conditioning) const = 0;
};

}  // namespace reelsmith
