#pragma once

#include <vector>

#include "trainer/base/io/files.h"

namespace reelsmith {

struct PreviewEntry {
    fs::path video;
    std::string caption;
};

/// "00-a-red-circle.mp4": safe as a file name, whatever the caption holds.
std::string previewFileName(size_t index, const std::string& caption);

/// index.json, which keeps the order and the exact captions of the videos in `folder`.
void writePreviewIndex(const fs::path& folder, const std::vector<PreviewEntry>& entries);
std::vector<PreviewEntry> readPreviewIndex(const fs::path& folder);

}  // namespace reelsmith
