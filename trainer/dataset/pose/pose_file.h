#pragma once

#include <array>
#include <span>

#include "trainer/base/io/files.h"
#include "trainer/media/frames.h"

namespace reelsmith {

/// As fractions of the image's width and height.
struct Keypoint {
    double x = 0;
    double y = 0;
};

/// What DWPose found in one frame. A point that it did not see is empty.
struct Pose {
    using Points = std::vector<std::optional<Keypoint>>;
    static constexpr size_t bodyPoints = 18;
    static constexpr size_t handPoints = 21;

    std::vector<Points> bodies;  ///< in OpenPose's order
    std::vector<Points> hands;
    std::vector<Points> faces;
    Size size;  ///< of the picture, if the file says
};

/// By the extension: .pkl, .pickle or .json.
bool isPoseFileName(std::string_view path);

/// The poses in DWPose's pickle or JSON: a list with a dictionary for each frame, or one dictionary. With
/// `frames`, only those. Throws BadInput with a reason that does not name the file.
std::vector<Pose> readPoses(const fs::path& file, std::span<const int> frames = {});

}  // namespace reelsmith
