#pragma once

#include <functional>
#include <optional>

#include "trainer/base/io/files.h"
#include "trainer/media/decode/video_info.h"

namespace reelsmith {

/// Called often, with how much of a file has been read, from 0 to 1. What it throws ends the probe.
using ProbeProgress = std::function<void(double fraction)>;

/// Decodes a whole local video or image, since headers and packet counts are often wrong, and tests whether
/// seeking is exact. A damaged video ends before its first damage. Throws BadInput with a reason that does
/// not name the file.
VideoInfo probeVideo(const fs::path& file, const ProbeProgress& progress = {});

/// What probeVideo() would give, from the packets and the first frame alone. Empty if the packets cannot be
/// trusted for that, or show damage. Damage that only decoding shows is left to readFrames(). Throws as
/// probeVideo does.
std::optional<VideoInfo> indexVideo(const fs::path& file, const ProbeProgress& progress = {});

}  // namespace reelsmith
