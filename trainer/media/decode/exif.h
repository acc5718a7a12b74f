#pragma once

#include "trainer/base/io/local_file.h"
#include "trainer/media/decode/video_info.h"

namespace reelsmith {

/// What FFmpeg and libwebp do not pass on from a TIFF file, or from the EXIF block of a PNG or WebP.
struct ImageTags {
    Orientation orientation;
    bool isJpegInTiff = false;
};

/// The defaults for any other kind of file, and for tags that are damaged.
ImageTags readImageTags(const LocalFile& file);

}  // namespace reelsmith
