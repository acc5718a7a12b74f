#pragma once

#include "trainer/models/sana/transformer.h"
#include "trainer/recipes/distill/schedule.h"

namespace reelsmith::distill {

/// How the generator makes a video. Frames are latent ones.
struct RolloutOptions {
    int64_t chunkFrames = 1;
    int64_t cachedChunks = 0;  ///< how far attention reaches back; 0 is no limit
    bool finishBeforeCaching = false;
    double cacheTimestep = 0;  ///< to which a chunk is noised before it is cached
    double switchAt = 0;       ///< the share of a video after which its later prompt takes over

    static RolloutOptions from(const Config& config);

    /// The lengths of the chunks of `frames`; the first takes those left over.
    std::vector<int64_t> chunkLengths(int64_t frames) const;
    int64_t switchFrame(int64_t frames) const;
};

/// Unit Gaussian noise [B,frames,h,w,C], the same whenever it is asked for under the same name.
using NoiseSource = std::function<Tensor(const std::string& name, int64_t frames)>;

/// A batch of videos that the generator makes autoregressively. No gradient crosses steps or chunks.
class Rollout {
public:
    /// The first two must outlive this.
    Rollout(const SanaVideoTransformer3DModel& generator, const Schedule& schedule,
            const RolloutOptions& options, Conditioning conditioning, NoiseSource noise);

    /// Has the videos begin with these clean latents [B,f,h,w,C].
    void beginWith(const Tensor& latents) { uncached_ = {latents, std::ssize(schedule_.timesteps()) - 1}; }
    /// The next chunk, denoised up to and including `exitStep`. Only that step keeps gradients.
    Tensor next(int64_t frames, int64_t exitStep);

private:
    /// Noises `latents` to the step, unless it is the first, and gives the generator's clean prediction.
    Tensor denoise(const Tensor& latents, int64_t step) const;
    /// Put off until another chunk is asked for, since the last one need not be cached.
    void cachePreviousChunk();

    const SanaVideoTransformer3DModel& generator_;
    const Schedule& schedule_;
    RolloutOptions options_;
    Conditioning conditioning_;
    NoiseSource noise_;
    SanaKvCache cache_;
    std::pair<Tensor, int64_t> uncached_;  // a chunk, and its exit step
};

}  // namespace reelsmith::distill
