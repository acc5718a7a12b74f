#include "trainer/recipes/distill/rollout.h"

#include <ATen/core/grad_mode.h>

namespace reelsmith::distill {
namespace {

Tensor forEachSample(double timestep, const Tensor& latents) {
    return at::full({latents.size(0)}, timestep, latents.options());
}

}  // namespace

RolloutOptions RolloutOptions::from(const Config& config) {
    return {.chunkFrames = config.integer("rollout.chunk"),
            .cachedChunks = config.integer("rollout.remembered_chunks"),
            .finishBeforeCaching = config.flag("rollout.finish_before_caching"),
            .cacheTimestep = config.real("rollout.cache_timestep"),
            .switchAt = config.real("data.switch_at")};
}

std::vector<int64_t> RolloutOptions::chunkLengths(int64_t frames) const {
    if (frames == 0) return {};
    const int64_t usual = std::min(chunkFrames, frames);
    std::vector<int64_t> lengths(frames / usual, usual);
    lengths.front() += frames % usual;
    return lengths;
}

int64_t RolloutOptions::switchFrame(int64_t frames) const {
    return std::llround(switchAt * static_cast<double>(frames));
}

Rollout::Rollout(const SanaVideoTransformer3DModel& generator, const Schedule& schedule,
                 const RolloutOptions& options, Conditioning conditioning, NoiseSource noise)
    : generator_(generator),
      schedule_(schedule),
      options_(options),
      conditioning_(std::move(conditioning)),
      noise_(std::move(noise)),
      cache_(options.cachedChunks) {}

Tensor Rollout::denoise(const Tensor& latents, int64_t step) const {
    const double timestep = schedule_.timesteps().at(step);
    const double sigma = schedule_.sigma(timestep);
    const Tensor noisy =
        step == 0 ? latents
                  : at::lerp(latents,
                             noise_(fmt::format("frame {} step {}", cache_.frames(), step), latents.size(1)),
                             sigma);
    return noisy.add(generator_(noisy, forEachSample(timestep, noisy), conditioning_, cache_), -sigma);
}

void Rollout::cachePreviousChunk() {
    auto [chunk, step] = std::exchange(uncached_, {});
    if (!chunk.defined()) return;
    if (options_.finishBeforeCaching) {
        while (++step < std::ssize(schedule_.timesteps())) chunk = denoise(chunk, step);
    }
    const double timestep = options_.cacheTimestep;
    if (timestep > 0)
        chunk = at::lerp(chunk, noise_(fmt::format("frame {} cache", cache_.frames()), chunk.size(1)),
                         schedule_.sigma(timestep));
    generator_.updateCache(chunk, forEachSample(timestep, chunk), conditioning_, cache_);
}

Tensor Rollout::next(int64_t frames, int64_t exitStep) {
    Tensor latents;
    {
        const at::NoGradGuard noGrad;
        cachePreviousChunk();
        latents = noise_(fmt::format("frame {} step 0", cache_.frames()), frames);
        for (int64_t step = 0; step < exitStep; ++step) latents = denoise(latents, step);
    }
    latents = denoise(latents, exitStep);
    uncached_ = {latents.detach(), exitStep};
    return latents;
}

}  // namespace reelsmith::distill
