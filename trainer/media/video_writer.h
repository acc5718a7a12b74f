#pragma once

#include "trainer/base/files.h"
#include "trainer/media/frames.h"

namespace reelsmith {

/// Writes the MP4 that browsers play: H.264 in 4:2:0, tagged as BT.709, with its index first.
/// That format needs even sides, so an odd one is stretched by a pixel.
void writeMp4(const fs::path& file, const Frames& frames, double fps);

}  // namespace reelsmith
