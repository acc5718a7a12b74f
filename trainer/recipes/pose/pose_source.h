#pragma once

#include "trainer/dataloader/clip_source.h"
#include "trainer/dataset/sampling/random_resized_crop.h"
#include "trainer/recipes/pose/pose_inputs.h"

namespace reelsmith::pose {

struct PoseSourceOptions : PoseInputOptions {
    bool referenceIsFirstFrame = false;  ///< and not a random one
    double poseShuffle = 0;              ///< the probability, for each control
    double referenceDropout = 0;         ///< the probability, for each global batch

    static PoseSourceOptions from(const Config& config);
};

/// Gives bytes: "video" [F,H,W,3], "controls" [F,H,W,9], "reference" [1,H,W,3] and "encoder_image" [1,h,w,3].
/// In a global batch that drops its references, no sample on any rank has "reference".
class PoseSource : public ClipSource {
public:
    /// Throws ConfigError.
    PoseSource(const Config& config, Log& log, int vaeScaleFactor);

    NamedTensors load(const SampleRequest& request) const override;
    FrameRange frameRange(int64_t index) const override;
    std::string caption(int64_t /*index*/) const override { return {}; }
    std::vector<std::string> alternatives(int64_t /*index*/) const override { return {""}; }
    std::string contentKey(const SampleRequest& /*request*/) const override { return {}; }
    VariantCounts variantCounts(int64_t /*index*/) const override { return {}; }

    /// A clip from its start, or an album's middle image. The first frame is the reference.
    PoseInputs previewInputs(int64_t index, int maxFrames) const;

private:
    struct Selection {
        int reference = 0;  ///< its frame
        std::vector<int> frames;
        std::optional<Seed> cropSeed;  ///< nothing for a centre crop
    };

    Selection select(const SampleRequest& request) const;
    Framing framingFor(Size source, Size size, std::optional<Seed> cropSeed) const;
    /// Also reads the clip's own frames into `video`, unless that is null. Throws BrokenClip.
    PoseInputs read(int64_t index, const Selection& selection, Frames* video) const;

    PoseSourceOptions options_;
    RandomResizedCrop randomCrop_;
};

/// RealisDance's pose shuffle: replaces a frame other than the first by another, in all but one of
/// `frames.count` cases. That is the outcome of drawing a permutation π, and overwriting frame π(0) with
/// frame π(π(0)).
void shuffleOneFrame(Frames& frames, Seed seed);

}  // namespace reelsmith::pose
