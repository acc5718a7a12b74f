#pragma once

#include <algorithm>
#include <cmath>

#include "trainer/media/frames.h"

namespace reelsmith {

/// Resize, then crop: an upright image is resized to `cover`, and `size` is cropped from that at (left, top).
struct Framing {
    Size size;
    Size cover;
    int left = 0;  ///< in pixels of `cover`
    int top = 0;
    bool mirrored = false;  ///< horizontal flip, after cropping
    bool bilinear = false;  ///< antialiased bilinear resampling instead of Lanczos

    bool operator==(const Framing&) const = default;

    /// The smallest resize of `image` that covers `size`, then a center crop.
    static Framing centerCrop(Size image, Size size) {
        const double zoom = std::max(static_cast<double>(size.width) / image.width,
                                     static_cast<double>(size.height) / image.height);
        const Size cover{static_cast<int>(std::lround(image.width * zoom)),
                         static_cast<int>(std::lround(image.height * zoom))};
        return {size, cover, (cover.width - size.width) / 2, (cover.height - size.height) / 2};
    }
};

}  // namespace reelsmith
