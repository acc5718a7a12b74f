#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

namespace reelsmith {

/// HDR reference white, in cd/m² (ITU-R BT.2408).
inline constexpr double hdrWhite = 203;

/// Linear light, with hdrWhite at 1, to SDR bytes. Shadows and mid-tones stay as they are, and highlights
/// roll off. The curve is fixed, so frames do not flicker, and scales the channels alike, so hues hold.
inline std::array<uint8_t, 3> toneMap(const std::array<float, 3>& light) {
    constexpr float knee = 0.5F;
    const float peak = std::ranges::max(light);
    const float excess = (peak - knee) / (1 - knee);
    const float gain = peak > knee ? (knee + (1 - knee) * excess / (1 + excess)) / peak : 1;
    std::array<uint8_t, 3> bytes{};
    std::ranges::transform(light, bytes.begin(), [&](float channel) {
        return static_cast<uint8_t>(std::lround(255 * std::pow(std::max(0.0F, channel * gain), 1 / 2.4F)));
    });
    return bytes;
}

}  // namespace reelsmith
