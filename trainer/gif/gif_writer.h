#pragma once

#include "trainer/base/io/files.h"
#include "trainer/media/frames.h"

namespace reelsmith {

/// Writes a looping GIF with one palette for the whole clip. Browsers slow down a GIF of more than 50 fps, so
/// a faster clip drops frames and keeps its duration.
///
/// This is a layer of its own so that only the studio links libavfilter, and the engine does not load its
/// dependencies.
void writeGif(const fs::path& file, const Frames& frames, double fps);

}  // namespace reelsmith
