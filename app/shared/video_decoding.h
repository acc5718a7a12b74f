#pragma once

#include "trainer/base/io/files.h"
#include "widgets/video/video.h"

namespace reelsmith {

inline constexpr qint64 mebibyte = qint64{1} << 20;

/// Scales the frames of `file` to fit `box`, unless that is empty, and further down to stay within
/// `maxBytes`. Errors go into Video::errorString. Slow.
Video decodeVideo(const fs::path& file, QSize box, qint64 maxBytes);

/// Likewise the first frame alone.
Video decodeFirstFrame(const fs::path& file, QSize box);

/// The size of the frames of `file`; empty if it cannot be read. Slow.
QSize probeVideoSize(const fs::path& file);

/// Changes when the previews in `folder` are made again.
fs::file_time_type previewLastModified(const fs::path& folder);

}  // namespace reelsmith
