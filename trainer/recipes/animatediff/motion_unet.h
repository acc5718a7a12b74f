#pragma once

#include "trainer/models/unet/unet_motion_model.h"
#include "trainer/recipes/common/lora/lora_training.h"

namespace reelsmith::animatediff {

/// The UNet that the `model` settings describe, bound to their files, with all but the part that trains
/// frozen.
class MotionUnet {
public:
    /// `baseFolder` is the `unet` folder of the base model. Reads no tensor. Throws ConfigError or BadInput.
    MotionUnet(const Config& config, const fs::path& baseFolder, Log& log);

    const UNetMotionConfig& sizes() const { return sizes_; }
    ParameterSet& parameters() { return parameters_; }
    const ParameterSet& parameters() const { return parameters_; }
    const std::vector<LoraModel>& adapted() const { return adapted_; }

    Tensor operator()(const Tensor& noisy, const Tensor& timesteps, const Tensor& text) const {
        return unet_(noisy, timesteps, {.text = text});
    }

private:
    struct Files {
        TensorFile image;
        std::string_view imageKey;  // the setting that names it
        std::optional<TensorFile> motion;
        std::string_view motionKey;
    };
    static Files open(const Config& config, const fs::path& baseFolder, Log& log);
    MotionUnet(const Config& config, const fs::path& baseFolder, const Files& files, Log& log);

    UNetMotionConfig sizes_;
    ParameterSet parameters_;
    UNetMotionModel unet_;
    std::vector<LoraModel> adapted_{{"unet.", &parameters_}};
};

}  // namespace reelsmith::animatediff
