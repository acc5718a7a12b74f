#pragma once

#include <functional>
#include <span>

#include "trainer/media/decode/decoder.h"

namespace reelsmith {

// The two ways to the frames at `indices` (ascending, distinct). Each returns whether it found them all.
// Private to this folder.

using PictureSink = std::function<void(int index, const AVFrame& picture)>;

/// Decodes everything from the start, exactly as the probe did.
bool findByCounting(const fs::path& file, std::span<const int> indices, const PictureSink& sink);

/// Begins at the nearest entry point, and decodes no more than the frames depend on.
bool findBySeeking(const fs::path& file, const VideoInfo& info, std::span<const int> indices,
                   const PictureSink& sink);

}  // namespace reelsmith
