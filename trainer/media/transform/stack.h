#pragma once

#include <cstddef>

#include "trainer/media/frames.h"

namespace reelsmith {

/// Clips of one height, from left to right. A shorter one holds its last frame, and an empty one is left out.
Frames hstack(const std::vector<const Frames*>& panels);

/// One clip above another of the same length. The narrower is in the middle.
Frames vstack(const Frames& top, const Frames& bottom);

/// Adds frames of the same size at the end.
void append(Frames& clip, const Frames& more);

}  // namespace reelsmith
