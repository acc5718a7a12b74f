#pragma once

#include "trainer/base/seed.h"
#include "trainer/config/config.h"
#include "trainer/media/transform/framing.h"

namespace reelsmith {

/// The largest centre crop, resized bilinearly.
Framing centerCropFraming(Size picture, Size size);

/// Keeps a random fraction of the image's area at the output's aspect ratio. For clips with controls.
class RandomResizedCrop {
public:
    /// From the `data` settings. Throws ConfigError.
    explicit RandomResizedCrop(const Config& config);

    /// One seed gives the same part of a picture at any size of one shape.
    Framing operator()(Size picture, Size size, Seed seed) const;

private:
    double minScale_;
    double maxScale_;
    bool randomCrop_;
};

}  // namespace reelsmith
