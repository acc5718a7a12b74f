#pragma once

#include "trainer/base/seed.h"
#include "trainer/config/config.h"
#include "trainer/recipes/outpaint/spec/box.h"

namespace reelsmith::outpaint {

/// Where one visit's windows lie in a clip that has been scaled to `cover`.
struct Layout {
    Size cover;
    Box anchor;  ///< what is known
    Box window;  ///< what the model fills
};

/// Draws layouts as the `windows` settings say.
class LayoutSampler {
public:
    /// Throws ConfigError.
    explicit LayoutSampler(const Config& config);

    /// For a clip of the size `picture`.
    Layout draw(Size picture, Size window, Seed seed) const;
    /// The least `cover` that holds whatever may be drawn.
    Size largestExtent(Size window) const;

private:
    /// The rules along one side.
    struct Axis {
        Axis(const Config& config, std::string_view side, std::string_view direction);

        int leastAnchor;
        int mostAnchor;
        double leastOverlap;
        double mostOverlap;
    };

    bool masks_;
    bool randomCrop_;
    Axis across_;
    Axis down_;
};

}  // namespace reelsmith::outpaint
