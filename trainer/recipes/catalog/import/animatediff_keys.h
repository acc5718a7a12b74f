#pragma once

// The keys that AnimateDiff's trainer shares with those derived from it.

#include "trainer/config/import/config_converter.h"

namespace reelsmith::animatediff_keys {

inline constexpr auto unetPrefix = "unet_additional_kwargs.";
inline constexpr auto motionPrefix = "unet_additional_kwargs.motion_module_kwargs.";

/// Seed, output, the run's length, checkpoints, the batch, AdamW and its schedule.
void translateTrainer(ConfigConverter& t);
/// mixed_precision_training, and the dropping of captions.
void translatePrecisionAndCaptions(ConfigConverter& t);
void translateNoiseSchedule(ConfigConverter& t);
/// The choices in the UNet and its motion modules that no released model departs from.
void expectUsualMotionModules(ConfigConverter& t);
/// One side, or a height and a width, as data.height and data.width.
void translateSize(ConfigConverter& t, const std::string& key, const std::string& defaultValue);

}  // namespace reelsmith::animatediff_keys
