#pragma once

#include "trainer/engine/recipe.h"
#include "trainer/recipes/distill/rollout.h"

namespace reelsmith::distill {

struct DmdOptions {
    /// How the step at which each chunk's denoising stops is chosen.
    enum class ExitRule : uint8_t { Shared, PerChunk, Last };

    RolloutOptions rollout;
    ExitRule exitRule = ExitRule::Shared;
    double teacherGuidance = 1;

    static DmdOptions from(const Config& config);
};

/// Distribution matching distillation: the critic (the fake score) learns to denoise the generator's videos,
/// and the generator follows the difference between the critic and the teacher (the real score).
class Dmd {
public:
    struct Networks {
        const SanaVideoTransformer3DModel& generator;
        const VideoTransformer& critic;
        const VideoTransformer& teacher;
        /// The last frame that latents [B,f,h,w,C] decode to, encoded as the first of a video, [B,1,h,w,C].
        std::function<Tensor(const Tensor&)> reencodeLastFrame;
    };
    /// The last `scoredFrames` latent frames of a rollout are scored. The networks and `schedule` must
    /// outlive this.
    Dmd(Networks networks, const Schedule& schedule, const DmdOptions& options, int64_t scoredFrames)
        : networks_(std::move(networks)),
          schedule_(schedule),
          options_(options),
          scoredFrames_(scoredFrames) {}

    /// Texts are [S,B,T,D], as in Conditioning.
    struct Inputs {
        Tensor text;
        Tensor teacherText;
        Tensor teacherNegative;  ///< with S = 1
        Tensor firstFrame;       ///< [B,1,h,w,C], or undefined
    };

    /// The random choices of one update.
    struct Draws {
        int64_t frames = 0;
        std::vector<int64_t> exitSteps;  ///< for each chunk
        std::vector<double> timesteps;   ///< at which each video is scored
        NoiseSource noise;
    };
    /// The longest rollout within `maxFrames`: the scored frames and some whole chunks.
    int64_t longestRollout(int64_t maxFrames) const;
    /// Any of those lengths, with equal odds.
    int64_t drawLength(Seed globalBatchSeed, int64_t maxFrames) const;
    /// All but the noise, for a rollout of `frames`.
    Draws draw(Seed globalBatchSeed, const std::vector<Seed>& seeds, int64_t frames,
               bool hasFirstFrame) const;

    Losses generatorLosses(const Inputs& inputs, const Draws& draws) const;
    Losses criticLosses(const Inputs& inputs, const Draws& draws) const;

private:
    /// The latents that are scored, [B,scoredFrames,h,w,C].
    Tensor generate(const Inputs& inputs, const Draws& draws) const;

    struct NoisyVideo {
        Tensor timesteps;
        Tensor sigmas;
        Tensor noise;
        Tensor latents;
    };
    NoisyVideo addNoise(const Tensor& video, const Draws& draws) const;
    Tensor predictVelocity(const VideoTransformer& network, const NoisyVideo& noisy,
                           const Tensor& text) const;

    Networks networks_;
    const Schedule& schedule_;
    DmdOptions options_;
    int64_t scoredFrames_;
};

}  // namespace reelsmith::distill
