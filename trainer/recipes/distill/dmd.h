#pragma once

#include "trainer/engine/recipe.h"
#include "trainer/recipes/distill/rollout.h"

namespace reelsmith::distill {

/// Distribution matching: the critic learns to denoise the generator's videos, and the generator moves them
/// from where the critic would take them towards where the teacher would.
class Matching {
public:
    struct Networks {
        const SanaTransformer& generator;
        const VideoTransformer& critic;
        const VideoTransformer& teacher;
        /// The last frame that latents [B,f,h,w,C] decode to, encoded as the first of a video, [B,1,h,w,C].
        std::function<Tensor(const Tensor&)> restart;
    };
    /// `frames` is how many latent frames are judged. The networks, `schedule` and `config` must outlive
    /// this.
    Matching(Networks networks, const Schedule& schedule, const Config& config, int64_t frames)
        : networks_(std::move(networks)), schedule_(schedule), config_(config), frames_(frames) {}

    /// What a batch's videos are to show. Texts are [S,B,T,D], as in Prompts.
    struct Wishes {
        Tensor text;
        Tensor teacherText;
        Tensor teacherNegative;  ///< with S = 1
        Tensor firstFrame;       ///< [B,1,h,w,C], or undefined
    };

    struct Draws {
        int64_t frames = 0;
        std::vector<int64_t> exits;     ///< for each chunk
        std::vector<double> timesteps;  ///< at which each video is judged
        Noise noise;
    };
    /// All but the noise. `shared` decides what all ranks must do alike; `mostFrames` are latent ones.
    Draws draw(Seed shared, const std::vector<Seed>& seeds, int64_t mostFrames, bool hasFirstFrame) const;

    Losses generatorLosses(const Wishes& wishes, const Draws& draws) const;
    Losses criticLosses(const Wishes& wishes, const Draws& draws) const;

private:
    /// The latents that are judged, [B,frames,h,w,C].
    Tensor generate(const Wishes& wishes, const Draws& draws) const;

    struct Noised {
        Tensor timesteps;
        Tensor levels;
        Tensor noise;
        Tensor latents;
    };
    Noised noised(const Tensor& video, const Draws& draws) const;
    Prompts judged(const Tensor& text) const;

    Networks networks_;
    const Schedule& schedule_;
    const Config& config_;
    int64_t frames_;
};

/// The latent frame from which a video of `frames` follows its later prompt.
int64_t switchFrame(const Config& config, int64_t frames);

}  // namespace reelsmith::distill
