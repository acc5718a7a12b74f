#pragma once

#include "trainer/base/log.h"
#include "trainer/config/config.h"
#include "trainer/media/frames.h"

namespace reelsmith {

/// What a model can take.
struct ClipRequirements {
    int sizeMultiple = 1;
    int frameStep = 1;  ///< frame counts are frameStep × n + frameOffset, such as 4n+1
    int frameOffset = 0;
    bool acceptsImages = true;
    int latentChannels = 0;          ///< of pre-encoded clips; with 0 they are left out
    int textWidth = 0;               ///< of their text embeddings; with 0 it is not checked
    Size minSize;                    ///< smaller clips are left out
    const char* minSizeReason = "";  ///< "it is 64×64, and WHY 128×128"
};

/// The sizes and lengths that a config asks for, snapped to what the model needs.
struct BucketShapes {
    /// Logs each snap. Throws ConfigError.
    BucketShapes(const Config& config, const ClipRequirements& needs, Log& log);

    /// The size that crops the least from a picture.
    Size sizeFor(Size picture) const;

    std::vector<Size> sizes;
    std::vector<int> lengths;  ///< longest first
};

}  // namespace reelsmith
