#pragma once

#include "trainer/media/frames.h"

namespace reelsmith {

/// In pixels, as stored or as displayed.
inline constexpr int maxFrameSide = 16384;

/// How stored pictures are turned to stand upright.
struct Orientation {
    bool transposed = false;
    bool flipX = false;  ///< of the stored picture's axes
    bool flipY = false;

    bool operator==(const Orientation&) const = default;
};

/// What decoding a whole file showed. It is also the plan by which its frames are read.
struct VideoInfo {
    Size size;       ///< as displayed: after rotation and pixel aspect
    int frames = 0;  ///< how many decode
    double fps = 0;  ///< the mean; 0 for a still
    bool damaged = false;
    Orientation orientation;
    /// Each frame's time, ascending, in units of `timeBase` seconds. Evenly spaced if the file has none to
    /// trust.
    std::vector<int64_t> timestamps;
    double timeBase = 0;
    /// The frames at which decoding may begin, ascending from 0. Empty if the only way to a frame is to
    /// count all those before it.
    std::vector<int> keyframes;
};

}  // namespace reelsmith
