#pragma once

#include "trainer/dataset/bucket_shapes.h"
#include "trainer/diffusion/ddim.h"
#include "trainer/engine/recipe.h"
#include "trainer/models/autoencoder_kl.h"
#include "trainer/models/clip_text.h"
#include "trainer/models/unet3d.h"
#include "trainer/recipes/text2video/model_folder.h"

namespace reelsmith::text2video {

struct Sampling {
    int64_t steps = 50;
    double guidance = 9;
    double eta = 0;
};

/// The parts of a text-to-video model, and what they compute together.
class Model {
public:
    /// Checks that the parts fit each other, and reads no weights. Throws BadInput.
    Model(const ModelFolder& folder, const JsonFile& scheduler);
    explicit Model(const ModelFolder& folder) : Model(folder, folder.scheduler()) {}

    ParameterSet& unetParameters() { return unetParameters_; }
    ParameterSet& vaeParameters() { return vaeParameters_; }
    ParameterSet& textParameters() { return textParameters_; }
    /// As ModelFolder::writeDiffusers does, with the weights as they now are.
    void write(const ModelFolder& source, const fs::path& folder, at::ScalarType type) const;
    const Ddim& sampler() const { return sampler_; }
    int64_t reduction() const { return vaeConfig_.reduction(); }

    ModelNeeds needs() const;
    int64_t textLength() const { return textConfig_.positions; }

    /// Exactly `length` ids, by default as many as the text encoder takes.
    std::vector<int64_t> tokenize(const std::string& caption, int64_t length = 0) const;
    Tensor embed(const std::vector<std::string>& prompts, Device device) const;  // [B,T,D]
    /// With or without the text encoder, which is no frozen encoder if it trains.
    Encoders encoders(bool withText);

    /// The random draws of one training batch.
    struct Draws {
        Tensor posteriorNoise;  ///< [B,F,h,w,C]
        Tensor noise;           ///< likewise
        std::vector<int64_t> timesteps;
        Pass pass;
        double minSnrGamma = 0;
    };

    /// The mean squared error of the denoiser on unscaled latents with this mean and deviation [B,F,h,w,C].
    Tensor loss(const Tensor& mean, const Tensor& deviation, const Tensor& text, const Draws& draws) const;

    /// [F,h,w,C] for [F,H,W].
    Shape latentShape(at::IntArrayRef pixels) const;

    /// Denoises `noise` [B,F,h,w,C] into scaled latents, towards `text` and away from `negative`, both
    /// [B,T,D].
    Tensor denoise(
        const Tensor& noise, const Tensor& text, const Tensor& negative, const Sampling& sampling,
        const Ddim::FreshNoise& fresh, const std::function<void()>& mayStop = [] {}) const;

    /// Scaled latents [...,h,w,C] -> [...,H,W,3] in about [-1,1]
    Tensor decode(const Tensor& latents) const { return vae_.decode(latents / vaeConfig_.latentScale); }

private:
    UNet3dConfig unetConfig_;
    AutoencoderConfig vaeConfig_;
    ClipTextConfig textConfig_;
    ParameterSet unetParameters_;
    ParameterSet vaeParameters_;
    ParameterSet textParameters_;
    UNet3d unet_;
    AutoencoderKl vae_;
    ClipText text_;
    ClipTokenizer tokenizer_;
    JsonFile scheduler_;
    Ddim sampler_;
};

}  // namespace reelsmith::text2video
