#include "trainer/recipes/distill/dmd.h"

#include <ATen/core/grad_mode.h>

#include "trainer/diffusion/flow.h"

namespace reelsmith::distill {

DmdOptions DmdOptions::from(const Config& config) {
    const std::map<std::string, ExitRule> rules{
        {"shared", ExitRule::Shared}, {"per_chunk", ExitRule::PerChunk}, {"last", ExitRule::Last}};
    return {.rollout = RolloutOptions::from(config),
            .exitRule = rules.at(config.text("rollout.exit")),
            .teacherGuidance = config.real("teacher.guidance")};
}

int64_t Dmd::longestRollout(int64_t maxFrames) const {
    const int64_t spare = std::max<int64_t>(maxFrames - scoredFrames_, 0);
    return scoredFrames_ + spare - spare % options_.rollout.chunkFrames;
}

int64_t Dmd::drawLength(Seed globalBatchSeed, int64_t maxFrames) const {
    const int64_t chunk = options_.rollout.chunkFrames;
    const int64_t maxChunks = (longestRollout(maxFrames) - scoredFrames_) / chunk;
    return scoredFrames_ + chunk * (globalBatchSeed / "length").randint(maxChunks + 1);
}

Dmd::Draws Dmd::draw(Seed globalBatchSeed, const std::vector<Seed>& seeds, int64_t frames,
                     bool hasFirstFrame) const {
    using enum DmdOptions::ExitRule;
    const int64_t steps = std::ssize(schedule_.timesteps());
    Draws draws{.frames = frames};
    draws.exitSteps.resize(options_.rollout.chunkLengths(frames - (hasFirstFrame ? 1 : 0)).size());
    for (int64_t i = 0; i < std::ssize(draws.exitSteps); ++i) {
        const Seed seed = globalBatchSeed / "exit" / (options_.exitRule == Shared ? 0 : i);
        draws.exitSteps[i] = options_.exitRule == Last ? steps - 1 : seed.randint(steps);
    }
    for (const Seed seed : seeds)
        draws.timesteps.push_back(
            schedule_.sampleScoreTimestep(seed / "timestep", std::ranges::max(draws.exitSteps)));
    return draws;
}

Tensor Dmd::generate(const Inputs& inputs, const Draws& draws) const {
    const int64_t unscored = draws.frames - scoredFrames_;
    Rollout rollout(networks_.generator, schedule_, options_.rollout,
                    {inputs.text, unscored + options_.rollout.switchFrame(scoredFrames_)}, draws.noise);
    Tensors chunks;
    if (inputs.firstFrame.defined()) rollout.beginWith(chunks.emplace_back(inputs.firstFrame));
    int64_t done = std::ssize(chunks);
    auto exitStep = draws.exitSteps.begin();
    for (const int64_t length : options_.rollout.chunkLengths(draws.frames - done)) {
        done += length;
        const at::AutoGradMode ifScored(at::GradMode::is_enabled() && (unscored == 0 || done > unscored + 1));
        chunks.push_back(rollout.next(length, *exitStep++));
    }
    Tensor video = at::cat(chunks, 1);
    if (unscored == 0) return video;
    // The teacher knows only videos whose first latent is that of a single picture.
    const Tensor first = networks_.reencodeLastFrame(video.detach().slice(1, 0, unscored + 1));
    return at::cat({first, video.slice(1, unscored + 1)}, 1);
}

Dmd::NoisyVideo Dmd::addNoise(const Tensor& video, const Draws& draws) const {
    std::vector<double> sigmas(draws.timesteps.size());
    std::ranges::transform(draws.timesteps, sigmas.begin(),
                           [&](double timestep) { return schedule_.sigma(timestep); });
    // "judged" names a seed, so stored runs depend on it.
    NoisyVideo noisy{flow::perSample(draws.timesteps, video.device()).flatten(),
                     flow::perSample(sigmas, video.device()), draws.noise("judged", scoredFrames_)};
    noisy.latents = flow::addNoise(video.detach(), noisy.noise, noisy.sigmas);
    return noisy;
}

Tensor Dmd::predictVelocity(const VideoTransformer& network, const NoisyVideo& noisy,
                            const Tensor& text) const {
    return network(noisy.latents, noisy.timesteps, {text, options_.rollout.switchFrame(scoredFrames_)});
}

Losses Dmd::generatorLosses(const Inputs& inputs, const Draws& draws) const {
    const Tensor video = generate(inputs, draws);
    const Tensor gradient = [&] {
        const at::NoGradGuard noGrad;
        const NoisyVideo noisy = addNoise(video, draws);
        const auto predictOriginal = [&](const VideoTransformer& network, const Tensor& text) {
            return flow::predictOriginal(noisy.latents, predictVelocity(network, noisy, text), noisy.sigmas);
        };
        const Tensor fake = predictOriginal(networks_.critic, inputs.text);
        Tensor real = predictOriginal(networks_.teacher, inputs.teacherText);
        if (options_.teacherGuidance != 1)
            real = at::lerp(predictOriginal(networks_.teacher, inputs.teacherNegative), real,
                            options_.teacherGuidance);
        return ((fake - real) / (video - real).abs().mean({1, 2, 3, 4}, /*keepdim=*/true)).nan_to_num();
    }();
    // The same as video − stopgrad(video − gradient), without rounding a small number against a large one.
    const Tensor error = video - video.detach() + gradient;
    const int64_t given = inputs.firstFrame.defined() || draws.frames > scoredFrames_ ? 1 : 0;
    return {{"loss", error.slice(1, given).square().mean() / 2}, {"dmd_gradient", gradient.abs().mean()}};
}

Losses Dmd::criticLosses(const Inputs& inputs, const Draws& draws) const {
    const Tensor video = [&] {
        const at::NoGradGuard noGrad;
        return generate(inputs, draws);
    }();
    const NoisyVideo noisy = addNoise(video, draws);
    return {
        {"loss", at::mse_loss(predictVelocity(networks_.critic, noisy, inputs.text), noisy.noise - video)}};
}

}  // namespace reelsmith::distill
