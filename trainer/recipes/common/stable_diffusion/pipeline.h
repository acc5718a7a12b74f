#pragma once

#include "trainer/dataset/sampling/bucket_shapes.h"
#include "trainer/diffusion/ddim_scheduler.h"
#include "trainer/engine/recipe.h"
#include "trainer/models/unet/unet_body.h"
#include "trainer/recipes/common/captions/caption_checks.h"
#include "trainer/recipes/common/stable_diffusion/pipeline_folder.h"
#include "trainer/recipes/common/stable_diffusion/training_noise.h"

namespace reelsmith {

/// sample [B,F,h,w,C], timesteps [B], encoderHiddenStates [B,T,D] -> [B,F,h,w,C]. Under classifier-free
/// guidance the batch is doubled, and its first half has the negative prompt.
using UnetForward =
    std::function<Tensor(const Tensor& sample, const Tensor& timesteps, const Tensor& encoderHiddenStates)>;

/// The VAE, text encoder, tokenizer and scheduler of a Stable Diffusion pipeline, with its training loss and
/// its denoising loop. The UNet is the recipe's, which passes it to both.
class StableDiffusionPipeline {
public:
    /// Reads no weights. Throws BadInput.
    StableDiffusionPipeline(const PipelineFolder& folder, const JsonFile& schedulerConfig);

    /// Throws BadInput unless a UNet of this layout takes this VAE's latents and this encoder's text.
    void checkCompatible(const UNetLayout& unet) const;

    ParameterSet& vaeParameters() { return vaeParameters_; }
    ParameterSet& textEncoderParameters() { return textEncoderParameters_; }
    const DdimScheduler& scheduler() const { return scheduler_; }
    int64_t vaeScaleFactor() const { return vaeConfig_.reduction(); }
    double latentScalingFactor() const { return vaeConfig_.scalingFactor; }
    ClipRequirements clipRequirements() const;
    CaptionLimits captionLimits() const;

    /// Writes a diffusers pipeline like `source`, with the current weights.
    void save(const PipelineFolder& source, const fs::path& folder, const NamedTensors& unet,
              at::ScalarType type) const;

    Tensor encodePrompt(const std::vector<std::string>& prompts, Device device) const;  // [B,T,D]
    /// The VAE and, unless it trains, the text encoder, which is to cache `previewPrompts` too.
    Encoders encoders(const TextList& previewPrompts, bool trainsTextEncoder = false);

    /// [...,H,W,3] in [-1,1] -> unscaled latents [...,h,w,C]
    DiagonalGaussianDistribution encode(const Tensor& pixels) const { return vae_.encode(pixels); }
    /// Scaled latents [...,h,w,C] -> [...,H,W,3] in about [-1,1]
    Tensor decode(const Tensor& latents) const { return vae_.decode(latents / latentScalingFactor()); }
    /// [F,H,W] -> [F,h,w,C]
    Shape latentShape(at::IntArrayRef pixels) const;

    /// The diffusion loss on a sample of the VAE's unscaled posterior, [B,F,h,w,C].
    Tensor loss(const UnetForward& unet, const Tensor& latentMean, const Tensor& latentStd,
                const Tensor& encoderHiddenStates, const TrainingNoise& noise) const;

    /// Denoises `latents` [B,F,h,w,C], which start as pure noise, into scaled latents. Both embeddings are
    /// [B,T,D].
    Tensor denoise(
        const UnetForward& unet, const Tensor& latents, const Tensor& promptEmbeds,
        const Tensor& negativePromptEmbeds, const DdimOptions& options,
        const DdimScheduler::VarianceNoise& varianceNoise,
        const std::function<void()>& beforeStep = [] {}) const;

private:
    /// Padded or truncated to `length` ids.
    std::vector<int64_t> tokenize(const std::string& caption, int64_t length) const;
    int64_t modelMaxLength() const { return textConfig_.positions; }

    fs::path folder_;
    AutoencoderConfig vaeConfig_;
    ClipTextConfig textConfig_;
    ParameterSet vaeParameters_;
    ParameterSet textEncoderParameters_;
    AutoencoderKL vae_;
    ClipTextModel textEncoder_;
    ClipTokenizer tokenizer_;
    JsonFile schedulerConfig_;
    DdimScheduler scheduler_;
};

}  // namespace reelsmith
