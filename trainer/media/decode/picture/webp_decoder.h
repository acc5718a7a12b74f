#pragma once

#include "trainer/base/io/local_file.h"
#include "trainer/media/decode/decoder.h"

namespace reelsmith {

/// Null unless `file` is WebP, whose animations FFmpeg cannot decode. Private to the media layer.
std::unique_ptr<Decoder> openWebp(const LocalFile& file);

}  // namespace reelsmith
