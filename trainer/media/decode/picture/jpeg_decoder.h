#pragma once

#include "trainer/base/io/local_file.h"
#include "trainer/media/decode/decoder.h"

namespace reelsmith {

/// Decodes with libjpeg, which reports damage that FFmpeg conceals. Null unless `file` is an 8-bit lossy
/// JPEG. Data after the image is ignored: phones append depth maps and videos. Private to the media layer.
std::unique_ptr<Decoder> openJpeg(const LocalFile& file);

/// The version built against; libjpeg has no call for it.
int jpegVersion();

}  // namespace reelsmith
