#pragma once

// The keys that AnimateDiff's trainer shares with those derived from it.

#include "trainer/config/translation.h"

namespace reelsmith::animatediff_keys {

inline constexpr auto unetPrefix = "unet_additional_kwargs.";
inline constexpr auto motionPrefix = "unet_additional_kwargs.motion_module_kwargs.";

/// Seed, output, the run's length, checkpoints, the batch, AdamW and its schedule.
void translateTrainer(Translation& t);
/// mixed_precision_training, and the dropping of captions.
void translatePrecisionAndCaptions(Translation& t);
void translateNoiseSchedule(Translation& t);
/// The choices in the UNet and its motion modules that no released model departs from.
void expectUsualMotionModules(Translation& t);
/// One side, or a height and a width, as data.height and data.width.
void translateSize(Translation& t, const std::string& key, const std::string& fallback);

}  // namespace reelsmith::animatediff_keys
