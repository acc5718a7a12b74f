#pragma once

#include <functional>
#include <span>

#include "trainer/media/decode/decoder.h"

namespace reelsmith {

class Nvdec;

// Two ways to decode the frames at `indices` (ascending, distinct). Each returns whether it found them all.
// If not, those that the sink has had may be damaged. Private to the media layer.

using FrameSink = std::function<void(int index, const AVFrame& frame)>;

/// Decodes everything from the start, exactly as probeVideo() does. Throws HiddenDamage if an indexed video
/// turns out to be damaged.
bool decodeSequentially(const fs::path& file, const VideoInfo& info, std::span<const int> indices,
                        const FrameSink& sink);

/// Seeks to the preceding keyframe, and decodes only what the frames depend on, on a hardware `device` if
/// given.
bool decodeBySeeking(const fs::path& file, const VideoInfo& info, std::span<const int> indices,
                     const FrameSink& sink, AVBufferRef* device = nullptr);

/// Tries `nvdec`, if given, and then both of those, so `sink` may get the frames again from the first. Throws
/// BadInput.
void decodeFrames(const fs::path& file, const VideoInfo& info, std::span<const int> indices,
                  const FrameSink& sink, Nvdec* nvdec);

}  // namespace reelsmith
