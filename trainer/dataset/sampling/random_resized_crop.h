#pragma once

#include "trainer/base/seed.h"
#include "trainer/config/config.h"
#include "trainer/media/transform/framing.h"

namespace reelsmith {

/// The largest crop, in the middle, scaled bilinearly.
Framing centerCropFraming(Size picture, Size size);

/// The crop of a clip with controls, which keeps a random share of the picture's area.
class RandomResizedCrop {
public:
    /// From the `data` settings. Throws ConfigError.
    explicit RandomResizedCrop(const Config& config);

    /// One seed gives the same part of a picture at any size of one shape.
    Framing operator()(Size picture, Size size, Seed seed) const;

private:
    double least_;
    double most_;
    bool movesLargest_;
};

}  // namespace reelsmith
