#pragma once

#include <cstddef>

#include "trainer/media/frames.h"

namespace reelsmith {

/// Stacks clips of equal height from left to right. A shorter clip repeats its last frame; an empty one is
/// skipped.
Frames hstack(const std::vector<const Frames*>& panels);

/// Stacks two clips of equal length vertically, centering the narrower.
Frames vstack(const Frames& top, const Frames& bottom);

/// Adds frames of the same size at the end.
void append(Frames& clip, const Frames& more);

}  // namespace reelsmith
