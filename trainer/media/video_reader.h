#pragma once

#include <span>

#include "trainer/base/files.h"
#include "trainer/media/frames.h"

namespace reelsmith {

struct VideoInfo {
    Size size;  ///< as displayed: after rotation and pixel aspect
    int frames = 0;
    double fps = 0;
    /// Each frame's time in the stream's units, ascending. Empty if the file has none to trust, and must
    /// be decoded from its start.
    std::vector<int64_t> timestamps;
};

/// Counts a local file's frames from its packets, since headers often misstate them, and decodes the
/// first and the last; if the last fails, counts those that decode. Throws BadInput with a reason that does
/// not name the file.
VideoInfo probeVideo(const fs::path& file);

/// The frames at `indices` (ascending, distinct), upright, scaled to cover `size` and cropped in the
/// centre. Throws as probeVideo does.
Frames readFrames(const fs::path& file, const VideoInfo& info, std::span<const int> indices, Size size);

/// Every frame, at the displayed size.
Frames readAllFrames(const fs::path& file, const VideoInfo& info);

}  // namespace reelsmith
