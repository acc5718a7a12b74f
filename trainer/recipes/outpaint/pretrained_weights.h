#pragma once

#include "trainer/models/unet/outpaint_unet.h"
#include "trainer/recipes/outpaint/downloads.h"

namespace reelsmith::outpaint {

/// The files that the UNet is initialised from. Every member throws ConfigError or BadInput.
class PretrainedWeights {
public:
    /// `base` is the folder of the image model's UNet.
    PretrainedWeights(const Config& config, const ModelSources& sources, fs::path base, Log& log);

    /// The image model with the motion modules that the files have, or else with those of the published
    /// model.
    UNetMotionConfig unetConfig() const;

    /// Later files win: the image model, the checkpoint, the motion module, the IP-Adapter.
    void bind(ParameterSet& unet) const;

private:
    std::optional<TensorFile> open(const ModelSource& source, TensorFile (*reader)(const fs::path&)) const;

    const Config* config_;
    Log* log_;
    fs::path base_;
    std::optional<TensorFile> checkpoint_;
    std::optional<TensorFile> motion_;
    std::optional<TensorFile> ipAdapter_;
};

}  // namespace reelsmith::outpaint
