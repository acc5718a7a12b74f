#include "trainer/recipes/pose/animation.h"

#include "trainer/dataloader/clip_source.h"
#include "trainer/media/transform/stack.h"
#include "trainer/weights/transfer.h"

namespace reelsmith::pose {
namespace {

/// In stage 1, whose frames are independent.
constexpr int defaultFramesPerBatch = 16;

/// The bits of `step`, reversed into a fraction: 0, 1/2, 1/4, 3/4, 1/8 and so on.
double orderedHalving(int64_t step) {
    double fraction = 0;
    for (int digit = 1; step > 0; step /= 2, ++digit)
        fraction += std::ldexp(static_cast<double>(step % 2), -digit);
    return fraction;
}

}  // namespace

std::vector<std::vector<int>> contextWindows(int64_t step, int frames, int length, int overlap) {
    if (frames <= length) return {stridedRange(frames, 1)};
    const auto shift = static_cast<int>(std::lrint(frames * orderedHalving(step)));
    std::vector<std::vector<int>> windows;
    for (const int start : stridedRange(frames, length - overlap)) {
        for (int& frame : windows.emplace_back(stridedRange(length, 1)))
            frame = (shift + start + frame) % frames;
    }
    return windows;
}

void matchColours(std::vector<Tensor>& slices, const Tensor& reference) {
    const auto flatten = [](const Tensor& pixels) { return pixels.reshape({-1, 3}).to(at::kDouble); };
    Tensor sum = at::zeros({3}, at::kDouble);
    Tensor squares = sum.clone();
    double count = 0;
    for (const Tensor& slice : slices) {
        const Tensor values = flatten(slice);
        sum += values.sum(0);
        squares += values.square().sum(0);
        count += static_cast<double>(values.size(0));
    }
    const Tensor mean = sum / count;
    const Tensor stdDev = ((squares - sum * mean) / (count - 1)).clamp_min(1e-20).sqrt();
    const Tensor gain = flatten(reference).std(0, /*unbiased=*/true) / stdDev;
    const Tensor targetMean = flatten(reference).mean(0);
    for (Tensor& slice : slices)
        slice = ((flatten(slice) - mean) * gain + targetMean).reshape_as(slice).to(slice.scalar_type());
}

AnimationOptions AnimationOptions::from(const Config& config, const Pipeline& pipeline) {
    const auto& motion = pipeline.denoiser().config().unetMain.motion;
    const auto* window = std::get_if<int64_t>(&config.value("sample.window"));
    const int64_t defaultLength = motion ? config.integer("data.frames") : defaultFramesPerBatch;
    const auto length = static_cast<int>(window == nullptr ? defaultLength : *window);
    if (motion && length > motion->positions)
        config.reject("sample.window",
                      fmt::format("is more than model.positions, which is {}", motion->positions));
    return {.sampling = DdimOptions::from(config, pipeline.scheduler()),
            .contextLength = length,
            .contextOverlap =
                std::min(length - 1, static_cast<int>(std::lround(length * config.real("sample.overlap")))),
            .matchesColours = config.flag("preview.match_colours"),
            .usesBlankImage = config.real("train.reference_dropout") > 0};
}

Animation::Animation(const Pipeline& pipeline, const PoseInputs& inputs, const AnimationOptions& options,
                     Device device, std::function<void()> throwIfInterrupted)
    : pipeline_(pipeline),
      inputs_(inputs),
      options_(options),
      device_(device),
      throwIfInterrupted_(std::move(throwIfInterrupted)),
      referenceLatents_(
          pipeline.encoders().encodeLatents(toDevice(toBytes(inputs.reference), device).unsqueeze(0))) {
    const Denoiser& denoiser = pipeline.denoiser();
    const Tensor image = toDevice(toBytes(inputs.encoderImage), device);
    imageEmbeds_ = pipeline.encoders().encodeImage(image);
    unconditional_ = denoiser.withoutReference(options.usesBlankImage
                                                   ? pipeline.encoders().encodeImage(image, /*blank=*/true)
                                                   : at::zeros_like(imageEmbeds_));
    if (denoiser.config().fixesReferenceTimestep)
        cachedReference_ = denoiser.encodeReference(imageEmbeds_, referenceLatents_,
                                                    at::zeros({1}, at::dtype(at::kLong).device(device)));
}

Tensor Animation::denoise(const Tensor& noise, int firstFrame,
                          const DdimScheduler::VarianceNoise& varianceNoise) const {
    const Denoiser& denoiser = pipeline_.denoiser();
    const DdimOptions& sampling = options_.sampling;
    const auto frames = static_cast<int>(noise.size(0));
    std::vector<Tensor> residuals;
    std::vector<int> residualFrames;  // those that `residuals` were computed for
    int64_t step = 0;
    const auto predict = [&](const Tensor& latents, int64_t timestep) {
        const Tensor timesteps = at::full({1}, timestep, at::dtype(at::kLong).device(device_));
        const Denoiser::ReferenceFeatures reference =
            cachedReference_ ? *cachedReference_
                             : denoiser.encodeReference(imageEmbeds_, referenceLatents_, timesteps);
        Tensor sum = at::zeros_like(latents);
        std::vector<float> counts(frames);
        for (std::vector<int>& window :
             contextWindows(step++, frames, options_.contextLength, options_.contextOverlap)) {
            throwIfInterrupted_();
            const Tensor indices = toDevice(at::tensor(window).to(at::kLong), device_);
            for (int& frame : window) {
                ++counts[frame];
                frame += firstFrame;
            }
            if (std::exchange(residualFrames, window) != window)
                residuals =
                    denoiser.poseResiduals(toDevice(inputs_.controlsAt(window), device_).unsqueeze(0));
            const Tensor sample = latents.index_select(0, indices).unsqueeze(0);
            Tensor modelPred = denoiser(sample, timesteps, reference, residuals).to(at::kFloat);
            if (sampling.guidanceScale != 1) {
                const Tensor unconditional =
                    denoiser(sample, timesteps, unconditional_, residuals).to(at::kFloat);
                modelPred = applyGuidance(at::cat({unconditional, modelPred}), sampling.guidanceScale);
            }
            sum.index_add_(0, indices, modelPred[0]);
        }
        return sum / toDevice(at::tensor(counts), device_).view({-1, 1, 1, 1});
    };
    return pipeline_.scheduler().sample(noise, sampling.numInferenceSteps, sampling.eta, predict,
                                        varianceNoise);
}

Frames Animation::render(Seed seed) const {
    // Without motion modules the frames are independent, and sharing their noise keeps them alike.
    const bool hasMotion = pipeline_.denoiser().config().hasMotion();
    const int framesPerRun = hasMotion ? inputs_.frames() : options_.contextLength;
    std::vector<Tensor> slices;  // on the host and in fp16, since a clip may be long
    for (const int first : stridedRange(inputs_.frames(), framesPerRun)) {
        std::vector<Seed> seeds(std::min(framesPerRun, inputs_.frames() - first), seed);
        for (int64_t i = 0; hasMotion && i < std::ssize(seeds); ++i) seeds[i] = seed / i;
        const SamplingNoise noise{seeds, referenceLatents_.sizes().slice(2).vec(), device_};
        for (const Tensor& latents :
             denoise(noise.initialLatents(), first, noise).split(options_.contextLength)) {
            throwIfInterrupted_();
            slices.push_back(pipeline_.encoders().decodeLatents(latents).to(at::kHalf).cpu());
        }
    }
    if (options_.matchesColours) matchColours(slices, toPixels(toBytes(inputs_.reference)));
    Frames video(0, inputs_.reference.size);
    for (Tensor& slice : slices) append(video, toFrames(std::exchange(slice, {}).to(at::kFloat)));
    return video;
}

}  // namespace reelsmith::pose
