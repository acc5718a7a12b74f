#pragma once

#include <span>

#include "trainer/base/io/files.h"
#include "trainer/media/decode/video_info.h"
#include "trainer/media/transform/framing.h"

namespace reelsmith {

/// Decodes all of a local video or picture, since headers and packets often misstate what is there, and
/// tries out seeking in it. Throws BadInput with a reason that does not name the file.
VideoInfo probeVideo(const fs::path& file);

/// The frames at `indices`, which may repeat and come in any order, as upright SDR on white.
/// Throws as probeVideo does.
Frames readFrames(const fs::path& file, const VideoInfo& info, std::span<const int> indices,
                  const Framing& framing);

/// Likewise in each of several framings, from one decoding.
std::vector<Frames> readFrames(const fs::path& file, const VideoInfo& info, std::span<const int> indices,
                               std::span<const Framing> framings);

/// Every frame, at the displayed size.
Frames readAllFrames(const fs::path& file, const VideoInfo& info);

/// One frame from each of `files`. Throws BadInput with a reason that gives the picture's own name.
Frames readImages(std::span<const fs::path> files, const Framing& framing);
std::vector<Frames> readImages(std::span<const fs::path> files, std::span<const Framing> framings);

/// Pictures that are in memory, cropped and scaled as those of a file would be.
Frames resizeAndCrop(const Frames& source, const Framing& framing);

/// Changes whenever the functions above might give other results for the same file.
const std::string& decoderVersion();

}  // namespace reelsmith
