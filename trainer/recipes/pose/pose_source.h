#pragma once

#include "trainer/dataloader/clip_source.h"
#include "trainer/recipes/pose/pose_inputs.h"

namespace reelsmith::pose {

/// Gives bytes: "video" [F,H,W,3], "controls" [F,H,W,9], "reference" [1,H,W,3] and "glimpse" [1,h,w,3].
/// In an update that drops its references, no sample on any rank has "reference".
class PoseSource : public ClipSource {
public:
    /// Throws ConfigError.
    PoseSource(const Config& config, Log& log, int sizeMultiple);

    NamedTensors load(const SampleRequest& request) const override;
    FrameRange frameRange(int64_t index) const override;
    std::string caption(int64_t /*index*/) const override { return {}; }
    std::string contentKey(const SampleRequest& /*visit*/) const override { return {}; }
    VariantCounts variantCounts(int64_t /*index*/) const override { return {}; }

    /// For a preview: a clip from its start, or an album's middle picture, with the first for the reference.
    PoseInputs example(int64_t index, int mostFrames) const;

private:
    /// Frame numbers, and what decides the crop, which without a seed is the plain one.
    struct Choice {
        int reference = 0;
        std::vector<int> frames;
        std::optional<Seed> crop;
    };

    Choice choose(const SampleRequest& request) const;
    Framing framingFor(Size picture, Size size, std::optional<Seed> seed) const;
    /// With the clip's own frames in `video`, unless that is null. Throws BrokenClip.
    PoseInputs read(int64_t index, const Choice& choice, Frames* video) const;

    Config config_;
    RandomResizedCrop crop_;
};

/// Replaces a frame other than the first by another, in all but one of `frames.count` cases. That is the
/// outcome of drawing a permutation π, and overwriting frame π(0) with frame π(π(0)).
void shuffleOneFrame(Frames& frames, Seed seed);

}  // namespace reelsmith::pose
