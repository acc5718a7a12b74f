#include "trainer/recipes/common/stable_diffusion/pipeline.h"

#include "trainer/dataset/scan/encoded_clip.h"
#include "trainer/recipes/catalog/requirements.h"
#include "trainer/text/clean_text.h"
#include "trainer/weights/state_dict.h"
#include "trainer/weights/transfer.h"

namespace reelsmith {

StableDiffusionPipeline::StableDiffusionPipeline(const PipelineFolder& folder,
                                                 const JsonFile& schedulerConfig)
    : folder_(folder.path()),
      vaeConfig_(folder.vaeConfig()),
      textConfig_(folder.textConfig()),
      vae_(Weights(vaeParameters_), vaeConfig_),
      textEncoder_(Weights(textEncoderParameters_), textConfig_),
      tokenizer_(folder.tokenizer()),
      schedulerConfig_(schedulerConfig),
      scheduler_(schedulerConfig) {}

void StableDiffusionPipeline::checkCompatible(const UNetLayout& unet) const {
    const auto check = [&](bool fits, const std::string& mismatch) {
        if (!fits) throw BadInput("the parts of {} do not fit each other: {}", folder_.string(), mismatch);
    };
    check(
        unet.textWidth == textConfig_.width,
        fmt::format("unet takes text {} wide, and text_encoder gives {}", unet.textWidth, textConfig_.width));
    check(unet.inChannels == vaeConfig_.latentChannels && unet.outChannels == vaeConfig_.latentChannels,
          fmt::format("unet has {} channels in and {} out, and vae has {}", unet.inChannels, unet.outChannels,
                      vaeConfig_.latentChannels));
    check(tokenizer_.maxTokenId() < textConfig_.vocabulary,
          fmt::format("tokenizer has ids up to {}, and text_encoder has {} tokens", tokenizer_.maxTokenId(),
                      textConfig_.vocabulary));
}

void StableDiffusionPipeline::save(const PipelineFolder& source, const fs::path& folder,
                                   const NamedTensors& unet, at::ScalarType type) const {
    source.writeDiffusers(folder, unet, stateDict(vaeParameters_, type),
                          stateDict(textEncoderParameters_, type), schedulerConfig_.root());
}

ClipRequirements StableDiffusionPipeline::clipRequirements() const {
    return unetClipRequirements(
        {.spatialCompression = vaeScaleFactor(), .channels = vaeConfig_.latentChannels}, textConfig_.width);
}

CaptionLimits StableDiffusionPipeline::captionLimits() const {
    const int64_t length = modelMaxLength();
    // Given room for one more token, a caption that fits has the same ids up to its end token.
    const auto truncates = [this, length](const std::string& caption) {
        return tokenize(caption, length + 1).at(length - 1) != tokenize(caption, length).back();
    };
    return {.embeddingLength = length, .maxTokens = length - 2, .truncates = truncates};
}

std::vector<int64_t> StableDiffusionPipeline::tokenize(const std::string& caption, int64_t length) const {
    return tokenizer_(cleanForClip(caption), length);
}

Encoders StableDiffusionPipeline::encoders(const TextList& previewPrompts, bool trainsTextEncoder) {
    Encoders result{.tokenizeCaption = [this](const std::string& caption) {
        return tokenize(caption, modelMaxLength());
    }};
    const auto encodePixels = [this](const Tensor& pixels) {
        const DiagonalGaussianDistribution posterior = vae_.encode(pixels);
        return NamedTensors{{latentMeanName, posterior.mean}, {latentStdName, posterior.stddev()}};
    };
    result.list.push_back({.name = latentMeanName,
                           .parameters = &vaeParameters_,
                           .cacheKey = fmt::format("AutoencoderKL 1 {}", vaeConfig_.groups),
                           .encode = encodePixels});
    if (trainsTextEncoder) return result;
    for (const std::string& prompt : previewPrompts)
        result.previewTexts.emplace_back(textEmbeddingName, prompt);
    const auto encodeIds = [this](const Tensor& inputIds) {
        const Device device = textEncoderParameters_.residency().device();
        return NamedTensors{{textEmbeddingName, textEncoder_(toDevice(inputIds.unsqueeze(0), device))[0]}};
    };
    result.list.push_back({.name = textEmbeddingName,
                           .parameters = &textEncoderParameters_,
                           .cacheKey = fmt::format("CLIP 1 {} {} {}", textConfig_.heads,
                                                   textConfig_.quickGelu, textConfig_.eps),
                           .encode = encodeIds,
                           .text = TextInput{.tokenize = result.tokenizeCaption}});
    return result;
}

Tensor StableDiffusionPipeline::encodePrompt(const std::vector<std::string>& prompts, Device device) const {
    std::vector<Tensor> inputIds;
    inputIds.reserve(prompts.size());
    for (const auto& prompt : prompts) inputIds.push_back(at::tensor(tokenize(prompt, modelMaxLength())));
    return textEncoder_(toDevice(at::stack(inputIds), device));
}

Shape StableDiffusionPipeline::latentShape(at::IntArrayRef pixels) const {
    return {pixels[0], pixels[1] / vaeScaleFactor(), pixels[2] / vaeScaleFactor(), vaeConfig_.latentChannels};
}

Tensor StableDiffusionPipeline::loss(const UnetForward& unet, const Tensor& latentMean,
                                     const Tensor& latentStd, const Tensor& encoderHiddenStates,
                                     const TrainingNoise& noise) const {
    const NoiseSchedule& schedule = scheduler_.schedule();
    const Tensor latents = (latentMean + latentStd * noise.posteriorNoise) * latentScalingFactor();
    const auto [noisyLatents, target] = schedule.addNoise(latents, noise.noise, noise.timesteps);
    const Tensor modelPred =
        unet(noisyLatents, toDevice(at::tensor(noise.timesteps), latentMean.device()), encoderHiddenStates);
    return schedule.loss(modelPred, target, noise.timesteps, noise.snrGamma);
}

Tensor StableDiffusionPipeline::denoise(const UnetForward& unet, const Tensor& latents,
                                        const Tensor& promptEmbeds, const Tensor& negativePromptEmbeds,
                                        const DdimOptions& options,
                                        const DdimScheduler::VarianceNoise& varianceNoise,
                                        const std::function<void()>& beforeStep) const {
    const bool isGuided = options.guidanceScale != 1;
    const Tensor encoderHiddenStates =
        isGuided ? at::cat({negativePromptEmbeds, promptEmbeds}) : promptEmbeds;

    const auto predict = [&](const Tensor& sample, int64_t timestep) {
        beforeStep();
        const Tensor timesteps =
            at::full({encoderHiddenStates.size(0)}, timestep, at::dtype(at::kLong).device(latents.device()));
        const Tensor modelPred =
            unet(isGuided ? at::cat({sample, sample}) : sample, timesteps, encoderHiddenStates)
                .to(at::kFloat);
        return isGuided ? applyGuidance(modelPred, options.guidanceScale) : modelPred;
    };
    return scheduler_.sample(latents, options.numInferenceSteps, options.eta, predict, varianceNoise);
}

}  // namespace reelsmith
