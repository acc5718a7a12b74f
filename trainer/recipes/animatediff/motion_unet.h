#pragma once

#include "trainer/models/unet/unet_motion_model.h"
#include "trainer/recipes/animatediff/downloads.h"
#include "trainer/recipes/common/lora/lora_training.h"

namespace reelsmith::animatediff {

enum class TrainedLayers : uint8_t { Motion, Image, All };

struct MotionUnetOptions {
    ModelSources sources;
    TrainedLayers trained = TrainedLayers::Motion;  ///< with Image, the UNet has no motion modules
    double domainAdapterScale = 1;
    double motionLoraScale = 1;
    LoraOptions lora;

    /// Throws ConfigError.
    static MotionUnetOptions from(const Config& config);
};

/// diffusers' UNetMotionModel as the `model` settings describe it: bound to its files, and frozen but for the
/// layers that train.
class MotionUnet {
public:
    /// `baseFolder` is the `unet` folder of the base model. Reads only LoRAs. Throws ConfigError or BadInput.
    MotionUnet(const Config& config, const fs::path& baseFolder, Log& log);

    const MotionUnetOptions& options() const { return options_; }
    const UNetMotionConfig& config() const { return unetConfig_; }
    ParameterSet& parameters() { return parameters_; }
    const ParameterSet& parameters() const { return parameters_; }
    const LoraModel& loraModel() const { return loraModel_; }

    Tensor operator()(const Tensor& sample, const Tensor& timesteps,
                      const Tensor& encoderHiddenStates) const {
        return unet_(sample, timesteps, {.text = encoderHiddenStates});
    }

private:
    /// The pretrained weights, each with the setting that names them.
    struct Files {
        TensorFile image;
        std::string imageKey;
        std::optional<TensorFile> motion;
        std::string motionKey;
    };
    static Files openFiles(const Config& config, const MotionUnetOptions& options, const fs::path& baseFolder,
                           Log& log);
    MotionUnet(const Config& config, const MotionUnetOptions& options, const fs::path& baseFolder, Log& log);
    MotionUnet(const Config& config, MotionUnetOptions options, const fs::path& baseFolder,
               const Files& files, Log& log);

    MotionUnetOptions options_;
    UNetMotionConfig unetConfig_;
    ParameterSet parameters_;
    UNetMotionModel unet_;
    LoraModel loraModel_{"unet.", &parameters_};
};

}  // namespace reelsmith::animatediff
