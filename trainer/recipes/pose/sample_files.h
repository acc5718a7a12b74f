#pragma once

#include "trainer/recipes/pose/pose_inputs.h"

namespace reelsmith::pose {

/// The setting that names the file of the control at that index of controlNames.
std::string sampleFileKey(size_t control);

/// The reference image and the controls that the `sample` settings name.
class SampleFiles {
public:
    /// Whether any of them is set.
    static bool areGiven(const Config& config);

    /// The video's sides are to be multiples of `vaeScaleFactor`. Throws ConfigError.
    SampleFiles(const Config& config, int vaeScaleFactor);

    /// The stem of the reference's file.
    const std::string& name() const { return name_; }
    /// Of the video, or 0 if no control has a frame rate.
    double fps() const { return fps_; }
    /// At the size of the training bucket that is nearest to the reference's shape.
    PoseInputs read() const;

private:
    Size referenceSize() const { return reference_.mediaAt(0).size; }

    PoseInputOptions options_;
    std::string name_;
    Track reference_;
    std::array<Track, controlNames.size()> controls_;
    Size size_;
    std::vector<int> frames_;
    double fps_ = 0;
};

}  // namespace reelsmith::pose
