#pragma once

#include "trainer/recipes/pose/pipeline.h"
#include "trainer/recipes/pose/pose_inputs.h"

namespace reelsmith::pose {

/// The windows that cover `frames` at one denoising step, as in AnimateDiff's uniform context schedule. They
/// wrap around, and shift at each step so that no seam stays in one place.
std::vector<std::vector<int>> contextWindows(int64_t step, int frames, int length, int overlap);

/// Shifts and scales each channel of a clip, given in `slices` [F,H,W,3], to the mean and standard deviation
/// that it has in `reference` [...,3].
void matchColours(std::vector<Tensor>& slices, const Tensor& reference);

struct AnimationOptions {
    DdimOptions sampling;
    int contextLength = 16;  ///< in frames
    int contextOverlap = 4;  ///< likewise
    bool matchesColours = true;
    /// The unconditional branch takes the embedding of a blank image, as reference dropout trains it, and not
    /// zeros.
    bool usesBlankImage = false;

    /// Throws ConfigError.
    static AnimationOptions from(const Config& config, const Pipeline& pipeline);
};

/// Samples a video of any length for one reference image and its controls.
class Animation {
public:
    /// `pipeline` and `inputs` must outlive this.
    Animation(const Pipeline& pipeline, const PoseInputs& inputs, const AnimationOptions& options,
              Device device, std::function<void()> throwIfInterrupted);

    Frames render(Seed seed) const;
    /// Denoises `noise` [F,h,w,C], for the frames from `firstFrame` on, into scaled latents.
    Tensor denoise(const Tensor& noise, int firstFrame,
                   const DdimScheduler::VarianceNoise& varianceNoise) const;

private:
    const Pipeline& pipeline_;
    const PoseInputs& inputs_;
    AnimationOptions options_;
    Device device_;
    std::function<void()> throwIfInterrupted_;
    Tensor referenceLatents_;
    Tensor imageEmbeds_;
    Denoiser::ReferenceFeatures unconditional_;
    std::optional<Denoiser::ReferenceFeatures> cachedReference_;  // if it does not depend on the timestep
};

}  // namespace reelsmith::pose
