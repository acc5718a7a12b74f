#pragma once

#include "trainer/config/config.h"
#include "trainer/models/unet/motion_files.h"

namespace reelsmith {

/// Refuses a model.motion_module that was trained on another base, unless model.other_base allows it.
void expectSameBase(const UNetMotionConfig& base, const MotionModuleInfo& stored, const Config& config);

}  // namespace reelsmith
