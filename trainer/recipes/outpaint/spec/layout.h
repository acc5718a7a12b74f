#pragma once

#include "trainer/base/seed.h"
#include "trainer/config/config.h"
#include "trainer/recipes/outpaint/spec/box.h"

namespace reelsmith::outpaint {

/// Where one sample's windows lie in a clip that has been scaled to `cover`.
struct Layout {
    Size cover;
    Box anchor;  ///< the known region
    Box window;  ///< the region that the model generates
};

/// Draws layouts as the `windows` settings say.
class LayoutSampler {
public:
    /// Throws ConfigError.
    explicit LayoutSampler(const Config& config);

    /// For a clip of the size `picture`.
    Layout draw(Size picture, Size window, Seed seed) const;
    /// The smallest `cover` that holds every layout that can be drawn.
    Size largestExtent(Size window) const;

private:
    /// The ranges along one axis.
    struct Axis {
        Axis(const Config& config, std::string_view side, std::string_view direction);

        int minAnchor;
        int maxAnchor;
        double minOverlap;
        double maxOverlap;
    };

    bool masks_;
    bool randomCrop_;
    Axis x_;
    Axis y_;
};

}  // namespace reelsmith::outpaint
