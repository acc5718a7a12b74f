#pragma once

#include <optional>

#include "trainer/media/ffmpeg.h"

namespace reelsmith {

// ICC profiles, through Little CMS. Private to the media layer.

/// Converts pixels from a profile's colours to sRGB.
class IccTransform {
public:
    /// Null if there is nothing to do: the profile is as good as sRGB, or is no valid RGB or grey profile,
    /// which viewers ignore too. Cached, and for the calling thread only.
    static std::shared_ptr<const IccTransform> forProfile(std::string_view profile);

    /// In place, on packed RGB.
    void apply(uint8_t* rgb, size_t pixels) const;

private:
    static std::shared_ptr<const IccTransform> build(std::string_view profile);
    bool isIdentity() const;

    std::shared_ptr<void> transform_;  // null for a grey profile
    std::array<uint8_t, 256> greys_{};
};

/// CMYK as a JPEG has it, with 255 for no ink, to RGB0 in place. Without a CMYK profile the inks are ideal.
void convertInvertedCmyk(AVFrame& frame, std::string_view profile);

/// CIE x and y of white, red, green and blue.
using Chromaticities = std::array<double, 8>;
inline constexpr Chromaticities srgbChromaticities{0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06};

/// Without `gamma` it has sRGB's curve. Empty if the numbers make no colour space.
std::string makeRgbProfile(const Chromaticities& xy, std::optional<double> gamma);

int lcmsVersion();

}  // namespace reelsmith
