#pragma once

// Sampling a video of any length.

#include "trainer/diffusion/ddim_scheduler.h"
#include "trainer/recipes/pose/denoiser.h"
#include "trainer/recipes/pose/frozen_encoders.h"
#include "trainer/recipes/pose/pose_inputs.h"

namespace reelsmith::pose {

/// The windows that cover `frames` at one denoising step. They wrap around, and start elsewhere at each step,
/// so that no seam stays in one place.
std::vector<std::vector<int>> contextWindows(int64_t step, int frames, int window, int overlap);

/// Shifts and scales each channel of a clip, given in `parts` [F,H,W,3], to the mean and deviation that it
/// has in `reference` [...,3].
void matchColours(std::vector<Tensor>& parts, const Tensor& reference);

struct AnimationOptions {
    int64_t steps = 50;
    double guidance = 2;
    double eta = 0;
    int window = 16;
    int overlap = 4;
    bool matchesColours = true;
    /// Guidance steers away from the features of a blank picture, as reference dropout trains it, and not
    /// from zeros.
    bool knowsBlank = false;

    /// Throws ConfigError.
    static AnimationOptions from(const Config& config);
};

class Animation {
public:
    struct Pipeline {
        const Denoiser& denoiser;
        const FrozenEncoders& encoders;
        const DdimScheduler& sampler;
    };
    /// All that it is given must outlive it.
    Animation(const Pipeline& model, const PoseInputs& scene, const AnimationOptions& options, Device device,
              std::function<void()> throwIfInterrupted);

    Frames render(Seed seed) const;
    /// Takes `noise` [F,h,w,C] for the scene's frames from `first` on to scaled latents.
    Tensor denoise(const Tensor& noise, int first, const DdimScheduler::VarianceNoise& fresh) const;

private:
    Pipeline model_;
    const PoseInputs& scene_;
    AnimationOptions options_;
    Device device_;
    std::function<void()> mayStop_;
    Tensor reference_;  // its latents
    Tensor features_;
    Denoiser::ReferenceFeatures nobody_;
    std::optional<Denoiser::ReferenceFeatures> fixed_;  // if it does not depend on the timestep
};

}  // namespace reelsmith::pose
