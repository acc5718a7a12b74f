#pragma once

#include "trainer/base/log.h"
#include "trainer/config/config.h"
#include "trainer/models/unet/motion_files.h"

namespace reelsmith::animatediff {

/// `base` with the motion modules that the settings ask for. Settings left at auto follow `stored`, which
/// describes the pretrained motion modules, if there are any. Throws ConfigError.
UNetMotionConfig withMotion(UNetMotionConfig base, const Config& config,
                            const std::optional<MotionModuleInfo>& stored, Log& log);

}  // namespace reelsmith::animatediff
