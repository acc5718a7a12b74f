#pragma once

#include "trainer/config/config.h"
#include "trainer/dataset/pose/tracks.h"
#include "trainer/weights/tensor.h"

namespace reelsmith::pose {

/// The reference image and the controls of one video, at the model's resolution.
struct PoseInputs {
    Frames reference;
    Frames encoderImage;                               ///< the reference, at the image encoder's size
    std::array<Frames, controlNames.size()> controls;  ///< an absent one, never the first, has no frames

    int frames() const { return controls[0].count; }
    /// Bytes [F,H,W,9], in which an absent control is black.
    Tensor controlsAt(std::span<const int> frames) const;
    /// The reference, the controls and `video`, from left to right.
    Frames beside(const Frames& video) const;
};

/// How PoseInputs are read, both for training and for sampling.
struct PoseInputOptions {
    Size encoderImageSize;
    bool drawsFaces = false;
    double fps = 0;  ///< 0 leaves the frame rate to `stride`
    int stride = 1;

    static PoseInputOptions from(const Config& config);

    /// The stride at which a clip of that frame rate trains.
    int strideFor(double clipFps) const;
};

/// 0, `stride`, 2 × `stride` and so on below `end`; at most `maxCount` of them, unless that is 0.
std::vector<int> stridedRange(int end, int stride, int maxCount = 0);

}  // namespace reelsmith::pose
