#pragma once

#include <span>

#include "trainer/base/io/files.h"

namespace reelsmith {

/// Whether pictures in this order look like the frames of one video, and not like a camera's photos. If they
/// `areNamedAsOne` clip, by a caption or a list, they need only be alike. It decodes up to 32 of them, and
/// passes over those that it cannot.
bool lookLikeFrames(std::span<const fs::path> pictures, bool areNamedAsOne = false);

}  // namespace reelsmith
