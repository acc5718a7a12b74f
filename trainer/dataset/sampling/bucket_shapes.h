#pragma once

#include "trainer/base/log.h"
#include "trainer/config/config.h"
#include "trainer/media/frames.h"

namespace reelsmith {

/// The sizes and lengths that a config asks for, snapped to what the model needs.
struct BucketShapes {
    /// Logs each snap. Throws ConfigError.
    BucketShapes(const Config& config, const ClipRequirements& requirements, Log& log);

    /// The size that crops the least from a picture.
    Size sizeFor(Size picture) const;

    std::vector<Size> sizes;
    std::vector<int> lengths;  ///< longest first
};

}  // namespace reelsmith
