#pragma once

#include <cstdint>

#include "trainer/config/recipe/clip_requirements.h"

namespace reelsmith::mae {

/// Clips must divide into tubelets of `tubelet` frames by `patch` × `patch` pixels.
ClipRequirements clipRequirements(int64_t patch, int64_t tubelet);

}  // namespace reelsmith::mae
