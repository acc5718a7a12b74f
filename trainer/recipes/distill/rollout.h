#pragma once

#include "trainer/models/sana/transformer.h"
#include "trainer/recipes/distill/schedule.h"

namespace reelsmith::distill {

/// Unit Gaussian noise [B,frames,h,w,C], the same whenever it is asked for under the same name.
using Noise = std::function<Tensor(const std::string& name, int64_t frames)>;

/// A batch of videos that the generator is making, chunk after chunk. No gradient crosses steps or chunks.
class Rollout {
public:
    /// The first three must outlive this.
    Rollout(const SanaTransformer& generator, const Schedule& schedule, const Config& config, Prompts prompts,
            Noise noise);

    /// The lengths of the chunks of `frames` latent frames; the first takes those left over.
    static std::vector<int64_t> chunksOf(int64_t frames, const Config& config);

    /// Has the videos begin with these clean latents [B,f,h,w,C].
    void beginWith(const Tensor& latents) { pending_ = {latents, std::ssize(schedule_.steps()) - 1}; }
    /// The next chunk, as the step numbered `exit` leaves it. Only that step keeps gradients, if they are on.
    Tensor next(int64_t frames, int64_t exit);

private:
    /// Noises `latents` to the step, unless it is the first, and gives the generator's clean guess.
    Tensor step(const Tensor& latents, int64_t number) const;
    Tensor everySample(double timestep, const Tensor& like) const;
    /// Only once another chunk is asked for, since the last has no use for it.
    void rememberPending();

    const SanaTransformer& generator_;
    const Schedule& schedule_;
    const Config& config_;
    Prompts prompts_;
    Noise noise_;
    SanaTransformer::Past past_;
    std::pair<Tensor, int64_t> pending_;  // a chunk, and its exit
};

}  // namespace reelsmith::distill
