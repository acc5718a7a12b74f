#pragma once

#include <cstdint>
#include <vector>

namespace reelsmith {

struct Size {
    int width = 0;
    int height = 0;
    bool operator==(const Size&) const = default;
};

/// A clip in memory: [count, height, width, 3] bytes of RGB.
struct Frames {
    Frames() = default;
    Frames(int frameCount, Size frameSize) : count(frameCount), size(frameSize), rgb(count * frameBytes()) {}

    size_t frameBytes() const { return size_t{3} * size.width * size.height; }
    uint8_t* pixel(int frame, int x, int y) { return rgb.data() + offset(frame, x, y); }
    const uint8_t* pixel(int frame, int x, int y) const { return rgb.data() + offset(frame, x, y); }
    size_t offset(int frame, int x, int y) const {
        return frame * frameBytes() + 3 * (static_cast<size_t>(y) * size.width + x);
    }

    int count = 0;
    Size size;
    std::vector<uint8_t> rgb;
};

}  // namespace reelsmith
