#pragma once

#include "trainer/base/io/local_file.h"
#include "trainer/media/decode/video_info.h"

namespace reelsmith {

/// The tags that FFmpeg and libwebp do not report, from a TIFF file or the EXIF chunk of a PNG or WebP.
struct ImageTags {
    Orientation orientation;
    bool isJpegInTiff = false;
};

/// The defaults for any other kind of file, and for tags that are damaged.
ImageTags readImageTags(const LocalFile& file);

/// From the payload of a JPEG's APP1 segment.
Orientation exifOrientation(std::string_view block);

}  // namespace reelsmith
