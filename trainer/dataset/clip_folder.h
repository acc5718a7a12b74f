#pragma once

#include <optional>

#include "trainer/media/video_reader.h"

namespace reelsmith {

/// A file of this name keeps a subfolder out of a scan. Folders of previews have one, since a run may well
/// lie inside the folder that it trains on.
inline constexpr auto notDataMarker = ".not-training-data";

struct Clip {
    fs::path path;
    VideoInfo info;
    std::optional<std::string> caption;  ///< none if there is no caption file
};

struct SkippedFile {
    fs::path path;
    std::string reason;
};

struct Scan {
    std::vector<Clip> clips;  ///< by path
    std::vector<SkippedFile> skipped;
};

/// The videos in `path` and below it, each with the text of the `.txt` file beside it; `path` may also
/// be one video. Hidden files and folders are passed over.
Scan scanClips(const fs::path& path);

}  // namespace reelsmith
