#pragma once

#include <algorithm>
#include <cmath>

#include "trainer/media/frames.h"

namespace reelsmith {

/// Which part of an upright picture is kept: it is scaled to `cover`, and `size` is cut from that.
struct Framing {
    Size size;
    Size cover;
    int left = 0;  ///< in pixels of `cover`
    int top = 0;
    bool mirrored = false;  ///< left to right, after cropping
    bool bilinear = false;  ///< scaled with an antialiased linear filter, and not with Lanczos

    bool operator==(const Framing&) const = default;

    /// The middle of the smallest scaling of `image` that covers `size`.
    static Framing centerCrop(Size image, Size size) {
        const double zoom = std::max(static_cast<double>(size.width) / image.width,
                                     static_cast<double>(size.height) / image.height);
        const Size cover{static_cast<int>(std::lround(image.width * zoom)),
                         static_cast<int>(std::lround(image.height * zoom))};
        return {size, cover, (cover.width - size.width) / 2, (cover.height - size.height) / 2};
    }
};

}  // namespace reelsmith
