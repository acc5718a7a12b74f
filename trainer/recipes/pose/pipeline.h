#pragma once

#include "trainer/diffusion/ddim_scheduler.h"
#include "trainer/recipes/common/stable_diffusion/training_noise.h"
#include "trainer/recipes/pose/denoiser.h"
#include "trainer/recipes/pose/frozen_encoders.h"

namespace reelsmith::pose {

/// All the networks of the recipe, its scheduler and its loss.
class Pipeline {
public:
    /// Checks that the parts fit each other, and reads no weights. Throws BadInput.
    Pipeline(const Config& config, Log& log) : Pipeline(config, ModelSources::from(config), log) {}

    /// The four trainable ones, then the frozen encoders.
    std::vector<Network> networks();
    const std::vector<Network>& trainable() const { return trainable_; }
    const LoraOptions& lora() const { return lora_; }
    const std::vector<LoraModel>& loraModels() const { return loraModels_; }
    const Denoiser& denoiser() const { return denoiser_; }
    const FrozenEncoders& encoders() const { return encoders_; }
    const DdimScheduler& scheduler() const { return scheduler_; }
    int vaeScaleFactor() const { return static_cast<int>(encoders_.vaeConfig().reduction()); }

    /// `batch` has PoseSource's tensors. `referenceNoise` [B,1,h,w,C] samples the reference's latents.
    Tensor loss(const NamedTensors& batch, const TrainingNoise& noise, const Tensor& referenceNoise) const;

private:
    Pipeline(const Config& config, const ModelSources& sources, Log& log);

    LoraOptions lora_;
    fs::path unetFolder_;
    FrozenEncoders encoders_;
    Denoiser denoiser_;
    DdimScheduler scheduler_;
    std::vector<Network> trainable_;
    std::vector<LoraModel> loraModels_;
};

}  // namespace reelsmith::pose
