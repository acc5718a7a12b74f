#pragma once

#include <algorithm>
#include <array>

#include "trainer/media/frames.h"

namespace reelsmith::outpaint {

/// A rectangle of pixels.
struct Box {
    int left = 0;
    int top = 0;
    int width = 0;
    int height = 0;

    bool operator==(const Box&) const = default;

    int right() const { return left + width; }
    int bottom() const { return top + height; }
    Size size() const { return {width, height}; }

    /// The intersection with `frame`, relative to its corner. Empty if there is none.
    Box clippedTo(const Box& frame) const {
        const auto x = [&](int place) { return std::clamp(place - frame.left, 0, frame.width); };
        const auto y = [&](int place) { return std::clamp(place - frame.top, 0, frame.height); };
        return {x(left), y(top), x(right()) - x(left), y(bottom()) - y(top)};
    }
};

/// The position conditioning of a window: the (y, x) offset of its centre from the anchor's, then the
/// anchor's height and width, then its own.
using Position = std::array<int64_t, 6>;

inline Position positionOf(const Box& window, const Box& anchor) {
    return {window.top + window.height / 2 - anchor.top - anchor.height / 2,
            window.left + window.width / 2 - anchor.left - anchor.width / 2,
            anchor.height,
            anchor.width,
            window.height,
            window.width};
}

/// `size` scaled so that its long side is `side`.
inline Size fittedInto(Size size, int side) {
    const int longest = std::max(size.width, size.height);
    const auto scaled = [&](int length) {
        return std::max(1, (2 * length * side + longest) / (2 * longest));
    };
    return {scaled(size.width), scaled(size.height)};
}

}  // namespace reelsmith::outpaint
