#pragma once

#include "trainer/media/transform/framing.h"

namespace reelsmith {

/// The random crops of VideoMAE and of Temporal Segment Networks. Width and height are each a fraction of the
/// largest crop with the output's aspect ratio: the same one of the `scales`, or neighbours. Each such size
/// has 13 fixed positions.
class MultiScaleCrop {
public:
    MultiScaleCrop(std::vector<double> scales, Size picture, Size output)
        : scales_(std::move(scales)), picture_(picture), output_(output) {}

    int64_t count() const;
    /// The pixels of the picture that a crop keeps, unscaled. `number` is below count().
    Framing region(int64_t number) const;
    /// The same, scaled to the output.
    Framing at(int64_t number) const;

private:
    std::vector<double> scales_;
    Size picture_;
    Size output_;
};

}  // namespace reelsmith
