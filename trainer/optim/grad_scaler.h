#pragma once

#include <algorithm>
#include <cstdint>

namespace reelsmith {

/// Dynamic loss scaling for fp16, with the constants of torch.amp.GradScaler. Scales are powers of two, so
/// scaling is exact.
struct GradScaler {
    static constexpr int64_t growthInterval = 2000;
    /// An overflow at this scale is not caused by scaling.
    static constexpr double minScale = 1;

    double scale = 65536;
    int64_t growthTracker = 0;

    /// Halves the scale. Returns false if it was already at the minimum.
    bool backOff() {
        growthTracker = 0;
        if (scale <= minScale) return false;
        scale /= 2;
        return true;
    }

    void countFiniteUpdate() {
        if (++growthTracker < growthInterval) return;
        growthTracker = 0;
        scale = std::min(2 * scale, 0x1p64);
    }
};

}  // namespace reelsmith
