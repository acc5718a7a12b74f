#pragma once

#include "trainer/media/frames.h"

namespace reelsmith {

/// In pixels, for both the coded and the displayed size.
inline constexpr int maxFrameSide = 16384;

/// The transform from coded frames to upright ones.
struct Orientation {
    bool transposed = false;
    bool flipX = false;  ///< along the coded frame's axes
    bool flipY = false;

    bool operator==(const Orientation&) const = default;
};

/// From `frame` on, a video's frames are displayed at `size`.
struct SizeChange {
    int frame = 0;
    Size size;

    bool operator==(const SizeChange&) const = default;
};

/// The result of decoding or indexing a whole file, and the index used to seek in it.
struct VideoInfo {
    Size size;             ///< of the first frame as displayed: after crop, rotation and sample aspect ratio
    int frames = 0;        ///< how many come before any damage
    double fps = 0;        ///< the mean; 0 for a still
    bool damaged = false;  ///< more frames should follow, but are lost or not whole
    /// It was made from the packets, so whoever decodes the frames must look for damage.
    bool isIndexed = false;
    Orientation orientation;
    /// Each frame's pts, ascending, in units of `timeBase` seconds. Evenly spaced if the file's are
    /// unreliable.
    std::vector<int64_t> timestamps;
    double timeBase = 0;
    /// Indices of the frames that decoding can start from, ascending from 0. Empty if the file can only be
    /// decoded sequentially.
    std::vector<int> keyframes;
    std::vector<SizeChange> sizeChanges;  ///< ascending
};

}  // namespace reelsmith
