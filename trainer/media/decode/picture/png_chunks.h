#pragma once

#include <array>

#include "trainer/base/io/local_file.h"

namespace reelsmith {

/// What FFmpeg 5.1 passes over in a PNG or APNG file. Private to the media layer.
struct PngChunks {
    /// Whether the chunks of the first image are all there, with the right checksums.
    bool firstImageIsWhole = false;
    bool hasEnd = false;
    /// The primaries and the transfer of a cICP chunk, as ITU-T H.273 numbers them.
    std::optional<std::array<int, 2>> codePoints;
    /// An ICC profile for the gAMA and cHRM chunks, unless another chunk overrules them.
    std::string profile;
};

PngChunks readPngChunks(const LocalFile& file);

}  // namespace reelsmith
