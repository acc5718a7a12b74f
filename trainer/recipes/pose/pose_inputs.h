#pragma once

#include "trainer/dataset/pose/tracks.h"
#include "trainer/dataset/sampling/random_resized_crop.h"
#include "trainer/weights/tensor.h"

namespace reelsmith::pose {

/// Everything that the model is given, at the size that it works at.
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

/// 0, `stride`, 2 × `stride` and so on below `end`; no more than `most`, unless that is 0.
std::vector<int> stridedRange(int end, int stride, int most = 0);

/// The stride at which a clip of that rate trains.
int strideFor(const Config& config, double fps);

Size glimpseSize(const Config& config);

/// The files of the `sample` settings.
class SampleFiles {
public:
    /// Whether any is set.
    static bool areGiven(const Config& config);

    /// Throws ConfigError.
    explicit SampleFiles(const Config& config);

    /// That of the result, or 0 if no control has one.
    double fps() const { return fps_; }
    /// Of the reference, as it is stored.
    Size referenceSize() const { return reference_.mediaAt(0).size; }
    PoseInputs read(Size size) const;

private:
    Config config_;
    Track reference_;
    std::array<Track, controlNames.size()> controls_;
    std::vector<int> frames_;
    double fps_ = 0;
};

}  // namespace reelsmith::pose
