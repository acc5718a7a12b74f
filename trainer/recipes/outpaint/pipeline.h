#pragma once

#include "trainer/models/unet/outpaint_unet.h"
#include "trainer/recipes/common/lora/lora_training.h"
#include "trainer/recipes/common/stable_diffusion/pipeline.h"
#include "trainer/recipes/outpaint/anchor_encoder.h"
#include "trainer/recipes/outpaint/downloads.h"

namespace reelsmith::outpaint {

/// The random inputs of a batch's loss that only outpainting has.
struct ConditionNoise {
    Tensor maskedPosteriorNoise;  ///< [B,F,h,w,C], to sample the latents of the masked window
    Tensor keepsAnchor;           ///< [B], 0 where the anchor is dropped and else 1
};

/// The UNet's conditions for a batch of windows, and what replaces them in the branches of guidance.
struct WindowInputs {
    OutpaintUNet::Conditions conditions;
    Tensor negativePromptEmbeds;
    Tensor unconditionalAnchor;  ///< from features of zero; only under anchor guidance

    static WindowInputs cat(std::span<const WindowInputs> batches);
};

/// Follow-Your-Canvas: Stable Diffusion with the outpainting UNet and the anchor's encoder.
class Pipeline {
public:
    /// Checks that the parts fit each other, and reads no weights. Throws ConfigError or BadInput.
    Pipeline(const Config& config, Log& log) : Pipeline(config, ModelSources::from(config), log) {}

    std::vector<Network> networks();
    StableDiffusionPipeline& base() { return base_; }
    const StableDiffusionPipeline& base() const { return base_; }
    /// Null if the model takes no anchor.
    const AnchorEncoder* anchorEncoder() const { return anchorEncoder_ ? &*anchorEncoder_ : nullptr; }

    /// Pixels [B,F,H,W,3] -> unscaled latents, in slices of frames and without gradients.
    DiagonalGaussianDistribution encode(const Tensor& pixels) const;
    /// Scaled latents [F,h,w,C] -> pixels, in slices of frames.
    Tensor decode(const Tensor& latents) const;
    /// The frames in such a slice.
    static int64_t vaeSliceFrames(int64_t height, int64_t width);
    /// The mask [B,H,W,1] of known pixels -> [B,h,w,1], which is 1 where the model generates.
    Tensor latentMask(const Tensor& known) const;

    /// `batch` has WindowSource's tensors, and text embeddings.
    Tensor loss(const NamedTensors& batch, const TrainingNoise& noise,
                const ConditionNoise& conditionNoise) const;

    /// Sets the conditional and the unconditional anchor from the anchor encoder's `features`.
    void setAnchor(WindowInputs& inputs, const Tensor& features) const;
    /// The model's prediction under guidance, in fp32.
    Tensor predict(const Tensor& latents, int64_t timestep, const WindowInputs& inputs) const;
    /// Denoises `noise` into scaled latents [B,F,h,w,C].
    Tensor denoise(const SamplingNoise& noise, const DdimScheduler::Predict& predictAt) const;

    /// Writes the LoRA, or else the UNet and the anchor encoder.
    void save(const fs::path& folder, at::ScalarType type) const;

private:
    Pipeline(const Config& config, const ModelSources& sources, Log& log);

    PipelineFolder folder_;
    StableDiffusionPipeline base_;
    DdimOptions sampling_;
    double anchorGuidanceScale_;
    LoraOptions lora_;
    std::optional<AnchorEncoder> anchorEncoder_;
    UNetMotionConfig unetConfig_;
    ParameterSet unetParameters_;
    std::optional<OutpaintUNet> unet_;
    std::vector<LoraModel> loraModels_{{"unet.", &unetParameters_}};
};

}  // namespace reelsmith::outpaint
