#include "trainer/recipes/pose/animation.h"

#include "trainer/dataloader/clip_source.h"
#include "trainer/media/transform/stack.h"
#include "trainer/weights/transfer.h"

namespace reelsmith::pose {
namespace {

constexpr int separateFramesAtOnce = 16;

/// The binary digits of `step`, mirrored at the point: 0, 1/2, 1/4, 3/4, 1/8 and so on.
double mirroredFraction(int64_t step) {
    double fraction = 0;
    for (int digit = 1; step > 0; step /= 2, ++digit)
        fraction += std::ldexp(static_cast<double>(step % 2), -digit);
    return fraction;
}

}  // namespace

std::vector<std::vector<int>> contextWindows(int64_t step, int frames, int window, int overlap) {
    if (frames <= window) return {stridedRange(frames, 1)};
    const auto shift = static_cast<int>(std::lrint(frames * mirroredFraction(step)));
    std::vector<std::vector<int>> windows;
    for (const int start : stridedRange(frames, window - overlap)) {
        for (int& frame : windows.emplace_back(stridedRange(window, 1)))
            frame = (shift + start + frame) % frames;
    }
    return windows;
}

void matchColours(std::vector<Tensor>& parts, const Tensor& reference) {
    const auto rows = [](const Tensor& pixels) { return pixels.reshape({-1, 3}).to(at::kDouble); };
    Tensor sum = at::zeros({3}, at::kDouble);
    Tensor squares = sum.clone();
    double count = 0;
    for (const Tensor& part : parts) {
        const Tensor values = rows(part);
        sum += values.sum(0);
        squares += values.square().sum(0);
        count += static_cast<double>(values.size(0));
    }
    const Tensor mean = sum / count;
    const Tensor deviation = ((squares - sum * mean) / (count - 1)).clamp_min(1e-20).sqrt();
    const Tensor gain = rows(reference).std(0, /*unbiased=*/true) / deviation;
    const Tensor target = rows(reference).mean(0);
    for (Tensor& part : parts)
        part = ((rows(part) - mean) * gain + target).reshape_as(part).to(part.scalar_type());
}

AnimationOptions AnimationOptions::from(const Config& config) {
    const bool hasMotion = config.text("model.stage") == "2";
    const auto* given = std::get_if<int64_t>(&config.value("sample.window"));
    const int64_t usual = hasMotion ? config.integer("data.frames") : separateFramesAtOnce;
    const auto window = static_cast<int>(given == nullptr ? usual : *given);
    if (const int64_t most = config.integer("model.positions"); hasMotion && window > most)
        config.reject("sample.window", fmt::format("is more than model.positions, which is {}", most));
    return {.steps = config.integer("preview.steps"),
            .guidance = config.real("preview.guidance"),
            .eta = config.real("preview.eta"),
            .window = window,
            .overlap =
                std::min(window - 1, static_cast<int>(std::lround(window * config.real("sample.overlap")))),
            .matchesColours = config.flag("preview.match_colours"),
            .knowsBlank = config.real("train.reference_dropout") > 0};
}

Animation::Animation(const Pipeline& model, const PoseInputs& scene, const AnimationOptions& options,
                     Device device, std::function<void()> throwIfInterrupted)
    : model_(model),
      scene_(scene),
      options_(options),
      device_(device),
      mayStop_(std::move(throwIfInterrupted)),
      reference_(model.encoders.latents(toDevice(toBytes(scene.reference), device).unsqueeze(0))) {
    const Tensor encoderImage = toDevice(toBytes(scene.encoderImage), device);
    features_ = model.encoders.features(encoderImage);
    nobody_ = model.denoiser.withoutReference(options.knowsBlank
                                                  ? model.encoders.features(encoderImage, /*blank=*/true)
                                                  : at::zeros_like(features_));
    if (model.denoiser.sizes().fixesReferenceTime)
        fixed_ = model.denoiser.appearance(features_, reference_,
                                           at::zeros({1}, at::dtype(at::kLong).device(device)));
}

Tensor Animation::denoise(const Tensor& noise, int first, const DdimScheduler::VarianceNoise& fresh) const {
    const Denoiser& denoiser = model_.denoiser;
    const auto count = static_cast<int>(noise.size(0));
    std::vector<int> guided;  // the window that `residuals` are of
    std::vector<Tensor> residuals;
    int64_t step = 0;
    const auto predict = [&](const Tensor& noisy, int64_t timestep) {
        const Tensor timesteps = at::full({1}, timestep, at::dtype(at::kLong).device(device_));
        const Denoiser::ReferenceFeatures person =
            fixed_ ? *fixed_ : denoiser.appearance(features_, reference_, timesteps);
        Tensor sum = at::zeros_like(noisy);
        std::vector<float> votes(count);
        for (std::vector<int>& window : contextWindows(step++, count, options_.window, options_.overlap)) {
            mayStop_();
            const Tensor places = toDevice(at::tensor(window).to(at::kLong), device_);
            for (int& frame : window) {
                ++votes[frame];
                frame += first;
            }
            if (std::exchange(guided, window) != window)
                residuals = denoiser.residuals(toDevice(scene_.controlsAt(window), device_).unsqueeze(0));
            const Tensor part = noisy.index_select(0, places).unsqueeze(0);
            Tensor answer = denoiser(part, timesteps, person, residuals).to(at::kFloat);
            if (options_.guidance != 1)
                answer = applyGuidance(
                    at::cat({denoiser(part, timesteps, nobody_, residuals).to(at::kFloat), answer}),
                    options_.guidance);
            sum.index_add_(0, places, answer[0]);
        }
        return sum / toDevice(at::tensor(votes), device_).view({-1, 1, 1, 1});
    };
    return model_.sampler.sample(noise, options_.steps, options_.eta, predict, fresh);
}

Frames Animation::render(Seed seed) const {
    // Without motion modules frames know nothing of each other, and the same noise keeps them alike.
    const bool hasMotion = model_.denoiser.sizes().main.motion.has_value();
    const int together = hasMotion ? scene_.frames() : options_.window;
    std::vector<Tensor> parts;  // on the host, and in 16 bits, since a clip may be long
    for (const int first : stridedRange(scene_.frames(), together)) {
        std::vector<Seed> seeds(std::min(together, scene_.frames() - first), seed);
        for (int64_t i = 0; hasMotion && i < std::ssize(seeds); ++i) seeds[i] = seed / i;
        const auto noise = [&](std::string_view purpose) {
            return randnPerSample(seeds, purpose, reference_.sizes().slice(2), device_);
        };
        const Tensor latents =
            denoise(noise("start"), first, [&](int64_t timestep) { return noise(std::to_string(timestep)); });
        for (const Tensor& some : latents.split(options_.window)) {
            mayStop_();
            parts.push_back(model_.encoders.decode(some).to(at::kHalf).cpu());
        }
    }
    if (options_.matchesColours) matchColours(parts, toPixels(toBytes(scene_.reference)));
    Frames video(0, scene_.reference.size);
    for (Tensor& part : parts) append(video, toFrames(std::exchange(part, {}).to(at::kFloat)));
    return video;
}

}  // namespace reelsmith::pose
