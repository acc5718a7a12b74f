#pragma once

#include "trainer/base/log.h"
#include "trainer/config/config.h"
#include "trainer/models/unet/outpaint_unet.h"

namespace reelsmith::outpaint {

/// The files that the `model` settings start the UNet from. Every member throws ConfigError or BadInput.
class PretrainedWeights {
public:
    /// `base` is the folder of the image model's UNet.
    PretrainedWeights(const Config& config, fs::path base, Log& log);

    /// The image model with the motion modules that the files have, or else with those of the published
    /// model.
    UNetMotionConfig unetConfig() const;

    /// Later files win: the image model, the checkpoint, the motion module, the IP-Adapter.
    void bind(ParameterSet& unet) const;

private:
    std::optional<TensorFile> open(std::string_view key, TensorFile (*reader)(const fs::path&)) const;

    const Config* config_;
    Log* log_;
    fs::path base_;
    std::optional<TensorFile> checkpoint_;
    std::optional<TensorFile> motion_;
    std::optional<TensorFile> adapter_;
};

}  // namespace reelsmith::outpaint
