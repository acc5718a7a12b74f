#pragma once

#include <array>
#include <cstddef>

#include "trainer/media/frames.h"

namespace reelsmith {

/// A few colours chosen for one clip. All frames share them, so still parts do not flicker.
class Palette {
public:
    using Colour = std::array<int, 3>;

    /// Splits the group of colours with the most error until there are `most`, which is at most 256.
    Palette(const Frames& frames, size_t most);

    const std::vector<Colour>& colours() const { return colours_; }
    /// The entry for a pixel at (x, y). A colour that lies between two entries becomes a fixed pattern of
    /// both, which hides banding and, unlike error diffusion, does not crawl from frame to frame.
    uint8_t indexOf(const uint8_t* rgb, int x, int y);

private:
    uint8_t nearest(const Colour& colour);

    std::vector<Colour> colours_;
    std::vector<int16_t> nearest_;  ///< for each cell of the colour cube; negative until it is asked for
};

}  // namespace reelsmith
