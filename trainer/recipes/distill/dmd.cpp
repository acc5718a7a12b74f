#include "trainer/recipes/distill/dmd.h"

#include <ATen/core/grad_mode.h>

#include "trainer/diffusion/flow.h"
#include "trainer/ops/pretending.h"

namespace reelsmith::distill {

int64_t switchFrame(const Config& config, int64_t frames) {
    return std::llround(config.real("data.switch_at") * static_cast<double>(frames));
}

Matching::Draws Matching::draw(Seed shared, const std::vector<Seed>& seeds, int64_t mostFrames,
                               bool hasFirstFrame) const {
    const int64_t chunk = config_.integer("rollout.chunk");
    const int64_t steps = std::ssize(schedule_.steps());
    const std::string& exit = config_.text("rollout.exit");
    const int64_t mostChunks = std::max<int64_t>(mostFrames - frames_, 0) / chunk;  // beyond those judged
    // An estimate has to meet the longest.
    Draws draws{.frames = frames_ + chunk * (isPretending() ? mostChunks
                                                            : (shared / "length").randint(mostChunks + 1))};
    draws.exits.resize(Rollout::chunksOf(draws.frames - (hasFirstFrame ? 1 : 0), config_).size());
    for (int64_t i = 0; i < std::ssize(draws.exits); ++i)
        draws.exits[i] =
            exit == "last" ? steps - 1 : (shared / "exit" / (exit == "shared" ? 0 : i)).randint(steps);
    for (const Seed seed : seeds)
        draws.timesteps.push_back(schedule_.drawJudged(seed / "timestep", std::ranges::max(draws.exits)));
    return draws;
}

Prompts Matching::judged(const Tensor& text) const {
    return {text, switchFrame(config_, frames_)};
}

Tensor Matching::generate(const Wishes& wishes, const Draws& draws) const {
    const int64_t unjudged = draws.frames - frames_;
    Rollout rollout(networks_.generator, schedule_, config_,
                    {wishes.text, unjudged + switchFrame(config_, frames_)}, draws.noise);
    Tensors chunks;
    if (wishes.firstFrame.defined()) rollout.beginWith(chunks.emplace_back(wishes.firstFrame));
    int64_t done = std::ssize(chunks);
    for (auto exit = draws.exits.begin();
         const int64_t length : Rollout::chunksOf(draws.frames - done, config_)) {
        done += length;
        const at::AutoGradMode ifJudged(at::GradMode::is_enabled() && (unjudged == 0 || done > unjudged + 1));
        chunks.push_back(rollout.next(length, *exit++));
    }
    Tensor video = at::cat(chunks, 1);
    if (unjudged == 0) return video;
    // The teacher knows only videos whose first latent is that of a single picture.
    const Tensor first = networks_.restart(video.detach().slice(1, 0, unjudged + 1));
    return at::cat({first, video.slice(1, unjudged + 1)}, 1);
}

Matching::Noised Matching::noised(const Tensor& video, const Draws& draws) const {
    std::vector<double> levels(draws.timesteps.size());
    std::ranges::transform(draws.timesteps, levels.begin(),
                           [&](double timestep) { return schedule_.level(timestep); });
    Noised result{flow::perSample(draws.timesteps, video.device()).flatten(),
                  flow::perSample(levels, video.device()), draws.noise("judged", frames_)};
    result.latents = flow::noised(video.detach(), result.noise, result.levels);
    return result;
}

Losses Matching::generatorLosses(const Wishes& wishes, const Draws& draws) const {
    const Tensor video = generate(wishes, draws);
    const Tensor gradient = [&] {
        const at::NoGradGuard noGrad;
        const Noised noisy = noised(video, draws);
        const auto guess = [&](const VideoTransformer& network, const Tensor& text) {
            return flow::denoised(noisy.latents, network(noisy.latents, noisy.timesteps, judged(text)),
                                  noisy.levels);
        };
        const Tensor critic = guess(networks_.critic, wishes.text);
        Tensor teacher = guess(networks_.teacher, wishes.teacherText);
        if (const double guidance = config_.real("teacher.guidance"); guidance != 1)
            teacher = at::lerp(guess(networks_.teacher, wishes.teacherNegative), teacher, guidance);
        return ((critic - teacher) / (video - teacher).abs().mean({1, 2, 3, 4}, /*keepdim=*/true))
            .nan_to_num();
    }();
    // The same as video − stopgrad(video − gradient), without the rounding of a small number against a large
    // one.
    const Tensor error = video - video.detach() + gradient;
    const int64_t given = wishes.firstFrame.defined() || draws.frames > frames_ ? 1 : 0;
    return {{"loss", error.slice(1, given).square().mean() / 2}, {"dmd_gradient", gradient.abs().mean()}};
}

Losses Matching::criticLosses(const Wishes& wishes, const Draws& draws) const {
    const Tensor video = [&] {
        const at::NoGradGuard noGrad;
        return generate(wishes, draws);
    }();
    const Noised noisy = noised(video, draws);
    return {{"loss", at::mse_loss(networks_.critic(noisy.latents, noisy.timesteps, judged(wishes.text)),
                                  noisy.noise - video)}};
}

}  // namespace reelsmith::distill
