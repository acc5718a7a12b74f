#pragma once

#include <algorithm>
#include <cstdint>

namespace reelsmith {

/// Dynamic loss scaling for fp16, with PyTorch's constants. Powers of two, so that scaling itself is exact.
struct GradScaler {
    static constexpr int64_t growthInterval = 2000;
    /// Gradients that overflow even unscaled are at fault themselves.
    static constexpr double smallest = 1;

    double scale = 65536;
    int64_t growthTracker = 0;

    /// Returns false if it was as low as it goes.
    bool backOff() {
        growthTracker = 0;
        if (scale <= smallest) return false;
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
