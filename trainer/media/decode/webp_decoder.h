#pragma once

#include "trainer/media/decode/decoder.h"

namespace reelsmith {

/// Null unless `file` is WebP, whose animations FFmpeg cannot decode. Private to the media layer.
std::unique_ptr<Decoder> openWebp(const fs::path& file);

}  // namespace reelsmith
