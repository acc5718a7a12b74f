#pragma once

#include "trainer/base/io/local_file.h"
#include "trainer/media/decode/decoder.h"

namespace reelsmith {

/// Decodes the primary image with libheif, which joins its tiles, crops it and turns it upright. Null unless
/// `file` is a HEIF or AVIF still; sequences are FFmpeg's. Private to the media layer.
std::unique_ptr<Decoder> openHeif(const LocalFile& file);

/// libheif's version, and which of its decoders are installed.
std::string heifVersion();

}  // namespace reelsmith
