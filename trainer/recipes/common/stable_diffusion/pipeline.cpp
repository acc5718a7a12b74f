#include "trainer/recipes/common/stable_diffusion/pipeline.h"

#include "trainer/dataset/scan/encoded_clip.h"
#include "trainer/recipes/common/previews/prompt_batches.h"
#include "trainer/text/clean_text.h"
#include "trainer/weights/state_dict.h"
#include "trainer/weights/transfer.h"

namespace reelsmith {

SamplingOptions SamplingOptions::from(const Config& config) {
    return {.steps = config.integer("preview.steps"),
            .guidance = config.real("preview.guidance"),
            .eta = config.real("preview.eta")};
}

StableDiffusionPipeline::StableDiffusionPipeline(const PipelineFolder& folder, const JsonFile& scheduler)
    : folder_(folder.path()),
      vaeConfig_(folder.vaeConfig()),
      textConfig_(folder.textConfig()),
      vae_(Weights(vaeParameters_), vaeConfig_),
      text_(Weights(textParameters_), textConfig_),
      tokenizer_(folder.tokenizer()),
      scheduler_(scheduler),
      sampler_(scheduler) {}

void StableDiffusionPipeline::expectFit(const UNetLayout& unet) const {
    const auto expect = [&](bool fits, const std::string& fault) {
        if (!fits) throw BadInput("the parts of {} do not fit each other: {}", folder_.string(), fault);
    };
    expect(
        unet.textWidth == textConfig_.width,
        fmt::format("unet takes text {} wide, and text_encoder gives {}", unet.textWidth, textConfig_.width));
    expect(unet.inChannels == vaeConfig_.latentChannels && unet.outChannels == vaeConfig_.latentChannels,
           fmt::format("unet has {} channels in and {} out, and vae has {}", unet.inChannels,
                       unet.outChannels, vaeConfig_.latentChannels));
    expect(tokenizer_.maxTokenId() < textConfig_.vocabulary,
           fmt::format("tokenizer has ids up to {}, and text_encoder has {} tokens", tokenizer_.maxTokenId(),
                       textConfig_.vocabulary));
}

void StableDiffusionPipeline::expectPreviewSteps(const Config& config) const {
    config.blame("preview.steps", [&] { return sampler_.timesteps(config.integer("preview.steps")); });
}

void StableDiffusionPipeline::write(const PipelineFolder& source, const fs::path& folder,
                                    const NamedTensors& unet, at::ScalarType type) const {
    source.writeDiffusers(folder, unet, stateDict(vaeParameters_, type), stateDict(textParameters_, type),
                          scheduler_.root());
}

ClipRequirements StableDiffusionPipeline::needs() const {
    return {.sizeMultiple = static_cast<int>(reduction()),
            .latentChannels = static_cast<int>(vaeConfig_.latentChannels),
            .textWidth = static_cast<int>(textConfig_.width)};
}

CaptionLimits StableDiffusionPipeline::captionLimits() const {
    // With room for one more token, a caption that fits is the same up to its end mark.
    const auto cutsShort = [this](const std::string& caption) {
        return tokenize(caption, textLength() + 1).at(textLength() - 1) != tokenize(caption).back();
    };
    return {textLength(), textLength() - 2, cutsShort};
}

std::vector<int64_t> StableDiffusionPipeline::tokenize(const std::string& caption, int64_t length) const {
    return tokenizer_(cleanForClip(caption), length == 0 ? textLength() : length);
}

Encoders StableDiffusionPipeline::encoders(const Config& config, bool withText) {
    Encoders result{.tokenizeCaption = [this](const std::string& caption) { return tokenize(caption); }};
    const auto encodePixels = [this](const Tensor& pixels) {
        const DiagonalGaussianDistribution posterior = vae_.encode(pixels);
        return NamedTensors{{latentMeanName, posterior.mean}, {latentStdName, posterior.stddev()}};
    };
    result.list.push_back({.name = latentMeanName,
                           .parameters = &vaeParameters_,
                           .cacheKey = fmt::format("AutoencoderKL 1 {}", vaeConfig_.groups),
                           .encode = encodePixels});
    if (!withText) return result;
    result.previewTexts.emplace_back(textEmbeddingName, config.text("preview.negative_prompt"));
    for (const std::string& prompt : previewPromptsOf(config))
        result.previewTexts.emplace_back(textEmbeddingName, prompt);
    const auto encodeIds = [this](const Tensor& ids) {
        return NamedTensors{
            {textEmbeddingName, text_(toDevice(ids.unsqueeze(0), textParameters_.residency().device()))[0]}};
    };
    result.list.push_back({.name = textEmbeddingName,
                           .parameters = &textParameters_,
                           .cacheKey = fmt::format("CLIP 1 {} {} {}", textConfig_.heads,
                                                   textConfig_.quickGelu, textConfig_.eps),
                           .encode = encodeIds,
                           .text = TextInput{.tokenize = result.tokenizeCaption}});
    return result;
}

Tensor StableDiffusionPipeline::embed(const std::vector<std::string>& prompts, Device device) const {
    std::vector<Tensor> ids;
    ids.reserve(prompts.size());
    for (const auto& prompt : prompts) ids.push_back(at::tensor(tokenize(prompt)));
    return text_(toDevice(at::stack(ids), device));
}

Shape StableDiffusionPipeline::latentShape(at::IntArrayRef pixels) const {
    return {pixels[0], pixels[1] / reduction(), pixels[2] / reduction(), vaeConfig_.latentChannels};
}

TrainingNoise StableDiffusionPipeline::draw(const Batch& batch, const Tensor& mean,
                                            const Config& config) const {
    TrainingNoise draws{
        .posteriorNoise = randnPerSample(batch.seeds, "posterior", mean.sizes().slice(1), mean.device()),
        .noise = randnPerSample(batch.seeds, "noise", mean.sizes().slice(1), mean.device()),
        .snrGamma = batch.isTraining ? config.real("diffusion.min_snr_gamma") : 0};
    for (const Seed seed : batch.seeds)
        draws.timesteps.push_back((seed / "timestep").randint(sampler_.schedule().length()));
    return draws;
}

Tensor StableDiffusionPipeline::loss(const Denoiser& denoiser, const Tensor& mean, const Tensor& deviation,
                                     const Tensor& text, const TrainingNoise& draws) const {
    const Tensor latents = (mean + deviation * draws.posteriorNoise) * vaeConfig_.scalingFactor;
    const auto [noisy, target] = sampler_.schedule().addNoise(latents, draws.noise, draws.timesteps);
    const Tensor answer = denoiser(noisy, toDevice(at::tensor(draws.timesteps), mean.device()), text);
    return sampler_.schedule().loss(answer, target, draws.timesteps, draws.snrGamma);
}

Tensor StableDiffusionPipeline::denoise(const Denoiser& denoiser, const Tensor& noise, const Tensor& text,
                                        const Tensor& negative, const SamplingOptions& sampling,
                                        const DdimScheduler::VarianceNoise& fresh,
                                        const std::function<void()>& throwIfInterrupted) const {
    const bool guided = sampling.guidance != 1;
    const Tensor branches = guided ? at::cat({negative, text}) : text;

    const auto predict = [&](const Tensor& noisy, int64_t timestep) {
        throwIfInterrupted();
        const Tensor timesteps =
            at::full({branches.size(0)}, timestep, at::dtype(at::kLong).device(noise.device()));
        const Tensor answers =
            denoiser(guided ? at::cat({noisy, noisy}) : noisy, timesteps, branches).to(at::kFloat);
        return guided ? applyGuidance(answers, sampling.guidance) : answers;
    };
    return sampler_.sample(noise, sampling.steps, sampling.eta, predict, fresh);
}

}  // namespace reelsmith
