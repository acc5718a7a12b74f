#pragma once

#include "trainer/config/config.h"
#include "trainer/models/unet/motion_files.h"

namespace reelsmith {

/// Throws ConfigError if model.motion_module was trained on another base model, unless model.other_base
/// allows it.
void checkMotionModuleBase(const UNetMotionConfig& base, const MotionModuleInfo& stored,
                           const Config& config);

}  // namespace reelsmith
