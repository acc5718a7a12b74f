#pragma once

#include "trainer/dataset/pose/pose_file.h"

namespace reelsmith {

/// One frame with the pose on black, as DWPose draws it. Strokes have a fixed width in pixels, so `size`
/// should be that of the video.
Frames drawSkeleton(const Pose& pose, Size size, bool withFaces);

}  // namespace reelsmith
