#pragma once

#include <span>

#include "trainer/base/io/files.h"
#include "trainer/media/decode/video_probe.h"
#include "trainer/media/transform/framing.h"

namespace reelsmith {

class Nvdec;

/// The frames at `indices`, which may repeat and come in any order, as upright sRGB on white.
/// Throws as probeVideo does.
Frames readFrames(const fs::path& file, const VideoInfo& info, std::span<const int> indices,
                  const Framing& framing, Nvdec* nvdec = nullptr);

/// The same for several framings, decoding only once.
std::vector<Frames> readFrames(const fs::path& file, const VideoInfo& info, std::span<const int> indices,
                               std::span<const Framing> framings, Nvdec* nvdec = nullptr);

/// Every frame, at the displayed size.
Frames readAllFrames(const fs::path& file, const VideoInfo& info);

/// One frame from each of `files`. Throws BadInput, naming the image.
Frames readImages(std::span<const fs::path> files, const Framing& framing);
std::vector<Frames> readImages(std::span<const fs::path> files, std::span<const Framing> framings);

/// Resizes and crops frames in memory, exactly as readFrames() would.
Frames resizeAndCrop(const Frames& source, const Framing& framing);

/// Changes whenever the functions above might give other results for the same file.
const std::string& decoderVersion();

}  // namespace reelsmith
