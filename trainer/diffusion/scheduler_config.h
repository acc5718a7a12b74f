#pragma once

// A model's scheduler_config.json, overridden by the `diffusion` settings. Both functions throw ConfigError.

#include "trainer/base/json.h"
#include "trainer/config/config.h"

namespace reelsmith {

/// Overrides the prediction type and zero terminal SNR.
JsonFile withDiffusionSettings(const JsonFile& scheduler, const Config& config);

/// Overrides the betas too, and samples as AnimateDiff does: unclipped, and with a final alpha of 1.
JsonFile withBetaSettings(const JsonFile& scheduler, const Config& config, bool hasMotion);

}  // namespace reelsmith
