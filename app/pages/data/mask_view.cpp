#include "app/pages/data/mask_view.h"

namespace reelsmith {

void shadeMasked(Frames& frames, const MaskFrames& mask) {
    constexpr std::array tint{110, 0, 20};
    constexpr int fullShade = 180;  // of 255, so that what is masked can still be made out
    for (size_t i = 0; i < frames.rgb.size(); ++i) {
        const int shade = (255 - mask.values[i / 3 % mask.values.size()]) * fullShade / 255;
        frames.rgb[i] = static_cast<uint8_t>((frames.rgb[i] * (255 - shade) + tint[i % 3] * shade) / 255);
    }
}

}  // namespace reelsmith
