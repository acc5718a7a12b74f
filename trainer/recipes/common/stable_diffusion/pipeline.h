#pragma once

#include "trainer/dataset/sampling/bucket_shapes.h"
#include "trainer/diffusion/ddim_scheduler.h"
#include "trainer/engine/recipe.h"
#include "trainer/models/unet/unet_body.h"
#include "trainer/recipes/common/captions/caption_checks.h"
#include "trainer/recipes/common/stable_diffusion/pipeline_folder.h"

namespace reelsmith {

struct SamplingOptions {
    int64_t steps = 50;
    double guidance = 9;
    double eta = 0;

    /// From the `preview` settings.
    static SamplingOptions from(const Config& config);
};

/// The random draws of one training batch.
struct TrainingNoise {
    Tensor posteriorNoise;  ///< [B,F,h,w,C]
    Tensor noise;           ///< likewise
    std::vector<int64_t> timesteps;
    double snrGamma = 0;
};

/// noisy [B,F,h,w,C], timesteps [B], text [B,T,D] -> [B,F,h,w,C]. Under guidance the batch is doubled, and
/// its first half has the negative prompt.
using Denoiser = std::function<Tensor(const Tensor& noisy, const Tensor& timesteps, const Tensor& text)>;

/// All of a Stable Diffusion pipeline but its denoiser, and what they compute around one.
class StableDiffusionPipeline {
public:
    /// Reads no weights. Throws BadInput.
    StableDiffusionPipeline(const PipelineFolder& folder, const JsonFile& scheduler);

    /// Throws BadInput unless a UNet of this layout takes these latents and this text.
    void expectFit(const UNetLayout& unet) const;
    /// Throws ConfigError unless the schedule allows `preview.steps`.
    void expectPreviewSteps(const Config& config) const;

    ParameterSet& vaeParameters() { return vaeParameters_; }
    ParameterSet& textParameters() { return textParameters_; }
    const DdimScheduler& sampler() const { return sampler_; }
    int64_t reduction() const { return vaeConfig_.reduction(); }
    double scalingFactor() const { return vaeConfig_.scalingFactor; }
    ClipRequirements needs() const;
    CaptionLimits captionLimits() const;
    int64_t textLength() const { return textConfig_.positions; }

    /// As PipelineFolder::writeDiffusers does, with the weights as they now are.
    void write(const PipelineFolder& source, const fs::path& folder, const NamedTensors& unet,
               at::ScalarType type) const;

    /// Exactly `length` ids, by default as many as the text encoder takes.
    std::vector<int64_t> tokenize(const std::string& caption, int64_t length = 0) const;
    Tensor embed(const std::vector<std::string>& prompts, Device device) const;  // [B,T,D]
    /// With or without the text encoder, which is no frozen encoder if it trains.
    Encoders encoders(const Config& config, bool withText);

    /// [...,H,W,3] in [-1,1] -> unscaled latents [...,h,w,C]
    DiagonalGaussianDistribution encode(const Tensor& pixels) const { return vae_.encode(pixels); }
    /// Scaled latents [...,h,w,C] -> [...,H,W,3] in about [-1,1]
    Tensor decode(const Tensor& latents) const { return vae_.decode(latents / scalingFactor()); }
    /// [F,h,w,C] for [F,H,W].
    Shape latentShape(at::IntArrayRef pixels) const;

    /// For latents like `mean` [B,F,h,w,C], from the batch's seeds and the `diffusion` settings.
    TrainingNoise draw(const Batch& batch, const Tensor& mean, const Config& config) const;
    /// The mean squared error of the denoiser on unscaled latents with this mean and deviation [B,F,h,w,C].
    Tensor loss(const Denoiser& denoiser, const Tensor& mean, const Tensor& deviation, const Tensor& text,
                const TrainingNoise& draws) const;

    /// Denoises `noise` [B,F,h,w,C] into scaled latents, towards `text` and away from `negative`, both
    /// [B,T,D].
    Tensor denoise(
        const Denoiser& denoiser, const Tensor& noise, const Tensor& text, const Tensor& negative,
        const SamplingOptions& sampling, const DdimScheduler::VarianceNoise& fresh,
        const std::function<void()>& throwIfInterrupted = [] {}) const;

private:
    fs::path folder_;
    AutoencoderConfig vaeConfig_;
    ClipTextConfig textConfig_;
    ParameterSet vaeParameters_;
    ParameterSet textParameters_;
    AutoencoderKL vae_;
    ClipTextModel text_;
    ClipTokenizer tokenizer_;
    JsonFile scheduler_;
    DdimScheduler sampler_;
};

}  // namespace reelsmith
