#pragma once

#include <algorithm>
#include <cstdint>

namespace reelsmith {

/// Dynamic loss scaling for fp16, with PyTorch's constants. Powers of two, so that scaling itself is exact.
struct LossScaler {
    static constexpr int64_t growthInterval = 2000;
    /// Gradients that overflow even unscaled are at fault themselves.
    static constexpr double smallest = 1;

    double scale = 65536;
    int64_t cleanUpdates = 0;

    /// Returns false if it was as low as it goes.
    bool backOff() {
        cleanUpdates = 0;
        if (scale <= smallest) return false;
        scale /= 2;
        return true;
    }

    void noteUpdate() {
        if (++cleanUpdates < growthInterval) return;
        cleanUpdates = 0;
        scale = std::min(2 * scale, 0x1p64);
    }
};

}  // namespace reelsmith
