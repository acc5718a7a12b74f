#pragma once

#include "trainer/recipes/common/lora/lora_training.h"
#include "trainer/recipes/common/stable_diffusion/pipeline.h"
#include "trainer/recipes/outpaint/anchor_encoder.h"
#include "trainer/recipes/outpaint/pretrained_weights.h"

namespace reelsmith::outpaint {

/// All the networks of an outpainting model, and what they compute together.
class Pipeline {
public:
    /// Checks that the parts fit each other, and reads no weights. Throws ConfigError or BadInput.
    Pipeline(const Config& config, Log& log);

    std::vector<Network> networks();
    const std::vector<LoraModel>& adapted() const { return adapted_; }
    StableDiffusionPipeline& diffusion() { return diffusion_; }
    const StableDiffusionPipeline& diffusion() const { return diffusion_; }
    /// Null if the model takes no anchor.
    const AnchorEncoder* anchorEncoder() const { return anchorEncoder_ ? &*anchorEncoder_ : nullptr; }

    /// Pixels [B,F,H,W,3] -> unscaled latents, a few frames at a time and without gradients.
    DiagonalGaussianDistribution encode(const Tensor& pixels) const;
    /// Scaled latents [F,h,w,C] -> pixels, likewise.
    Tensor decode(const Tensor& latents) const;
    /// How many frames of a size the two take at a time.
    static int64_t framesAtOnce(int64_t height, int64_t width);
    /// The mask [B,H,W,1] of known pixels -> [B,h,w,1], which is 1 where the model generates.
    Tensor unknownLatents(const Tensor& known) const;

    /// What is drawn for a batch besides the diffusion's own draws.
    struct Chances {
        Tensor maskedNoise;  ///< [B,F,h,w,C], for the posterior of the masked window
        Tensor keepsAnchor;  ///< [B], 1 or 0
    };
    /// On a batch of WindowSource's tensors, with text embeddings.
    Tensor loss(const NamedTensors& batch, const TrainingNoise& draws, const Chances& chances) const;

    /// What sampling needs to know of some windows.
    struct WindowInputs {
        OutpaintUNet::Conditions conditions;
        Tensor negative;     ///< like the text
        Tensor blankAnchor;  ///< like the anchor, from features of zero; only under anchor guidance

        /// As one batch.
        static WindowInputs joined(std::span<const WindowInputs> parts);
    };
    /// Fills in both anchors.
    void describeAnchor(WindowInputs& windows, const Tensor& features) const;
    /// The guided answer, in fp32.
    Tensor predict(const Tensor& noisy, int64_t timestep, const WindowInputs& windows) const;
    /// Takes noise to scaled latents [B,F,h,w,C], with each row's draws from its seed.
    Tensor sample(const std::vector<Seed>& seeds, const Shape& row, Device device,
                  const DdimScheduler::Denoiser& denoiser) const;

    void write(const fs::path& folder, at::ScalarType type) const;

private:
    SamplingOptions sampling_;
    double anchorGuidance_;
    PipelineFolder folder_;
    StableDiffusionPipeline diffusion_;
    std::optional<AnchorEncoder> anchorEncoder_;
    UNetMotionConfig unetConfig_;
    ParameterSet unetParameters_;
    std::optional<OutpaintUNet> unet_;
    std::vector<LoraModel> adapted_{{"unet.", &unetParameters_}};
};

}  // namespace reelsmith::outpaint
