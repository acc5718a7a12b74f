#pragma once

#include "trainer/base/io/files.h"
#include "trainer/media/frames.h"

namespace reelsmith {

/// Writes a GIF that loops, with a palette made for the clip. Browsers slow down a GIF of more than 50
/// frames a second, so such a clip loses frames and keeps its length.
void writeGif(const fs::path& file, const Frames& frames, double fps);

}  // namespace reelsmith
