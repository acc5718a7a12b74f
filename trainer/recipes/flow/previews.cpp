#include "trainer/recipes/flow/previews.h"

#include "trainer/dataloader/clip_source.h"
#include "trainer/diffusion/flow.h"
#include "trainer/diffusion/unipc.h"
#include "trainer/recipes/common/video/encoders.h"

namespace reelsmith::flow {
namespace {

/// [F,H,W], snapped as the training clips are.
Shape previewClipShape(Config config, const Pipeline& pipeline) {
    for (const std::string name : {"width", "height", "frames"}) {
        if (const auto* own = std::get_if<int64_t>(&config.value("preview." + name)))
            config = config.with("data." + name, *own);
    }
    return nominalClipShape(config.with("data.lengths", TextList()), pipeline.clipRequirements());
}

/// The two passes of classifier-free guidance run in turn: a video fills a GPU by itself.
Tensor denoise(const Pipeline& pipeline, const PreviewOptions& options, const Tensor& noise,
               const Conditioning& positive, const Conditioning& negative, const PreviewContext& context) {
    const auto predict = [&](const Tensor& noisy, double sigma) {
        const double timestep =
            options.usesUniPc ? std::floor(numTrainTimesteps * sigma) : numTrainTimesteps * sigma;
        const Denoiser& denoiser = pipeline.denoiserAt(timestep / numTrainTimesteps);
        const auto velocity = [&](const Conditioning& conditioning) {
            context.throwIfInterrupted();
            return denoiser(noisy, at::full({noisy.size(0)}, timestep, noisy.options()), conditioning);
        };
        const double guidance =
            &denoiser == &pipeline.denoisers.front() ? options.guidance : options.lowNoiseGuidance;
        Tensor conditional = velocity(positive);
        return guidance == 1 ? conditional : at::lerp(velocity(negative), conditional, guidance);
    };
    const std::vector<double> sigmas =
        pipeline.model->family()
            .samplingSigmas(options.steps, options.shift)
            .value_or((options.usesUniPc ? wanSigmas : eulerSigmas)(options.steps, options.shift));
    return withCleanFrames((options.usesUniPc ? sampleUniPc : sampleEuler)(noise, sigmas, predict), positive);
}

}  // namespace

Config withSamplerDefaults(Config config, const Pipeline& pipeline) {
    const Shape clip = previewClipShape(config, pipeline);
    const SamplerDefaults own = pipeline.model->samplerDefaults(clip[1] * clip[2]);
    const auto fill = [&](const std::string& key, const std::string& word, Value value) {
        if (config.value(key) == Value(word)) config = config.with(key, std::move(value));
    };
    // One guidance that the user gives holds for both experts.
    const auto* guidance = std::get_if<double>(&config.value("preview.guidance"));
    fill("preview.guidance_low_noise", "auto",
         guidance != nullptr ? *guidance : own.lowNoiseGuidance.value_or(own.guidance));
    fill("preview.guidance", "auto", own.guidance);
    fill("preview.sampler", "auto", std::string(pipeline.model->family().spec().sampler));
    fill("preview.steps", "auto", own.steps);
    fill("preview.shift", "auto", own.shift);
    fill("preview.fps", "auto", pipeline.model->fps());
    fill("preview.negative_prompt", "published", own.negativePrompt);
    return config;
}

PreviewOptions PreviewOptions::from(const Config& given, const Pipeline& pipeline) {
    const Config config = withSamplerDefaults(given, pipeline);
    return {.prompts = PromptOptions::from(config),
            .negativePrompt = config.text("preview.negative_prompt"),
            .clipShape = previewClipShape(config, pipeline),
            .usesUniPc = config.text("preview.sampler") == "unipc",
            .steps = config.integer("preview.steps"),
            .shift = config.real("preview.shift"),
            .guidance = config.real("preview.guidance"),
            .lowNoiseGuidance = config.real("preview.guidance_low_noise"),
            .tileSize = config.integer("preview.tile")};
}

void renderPreviews(const Pipeline& pipeline, const PreviewOptions& options, const PreviewPictures& pictures,
                    const PreviewContext& context) {
    const std::vector<PromptBatch> batches = options.prompts.batches(context.world);
    if (batches.empty()) return;
    Tensor negative;
    std::vector<Tensor> texts;
    texts.reserve(batches.size());
    encodeThenUnload({&pipeline.textEncoder->parameters()}, options.prompts, context.world, [&] {
        negative = context.embedAs(negativeEmbeddingName, options.negativePrompt);
        for (const PromptBatch& batch : batches) texts.push_back(encodePrompts(batch.prompts, context.embed));
    });
    const std::vector<Conditioning> images = pictures.encode(batches, options.prompts, context);

    const Shape latentShape = pipeline.vae->latentShape(options.clipShape);
    for (size_t b = 0; b < batches.size(); ++b) {
        const auto conditionOn = [&](const Tensor& text) {
            Conditioning conditioning = images[b];
            conditioning.text = text.unsqueeze(0);
            return pipeline.model->prepareConditioning(std::move(conditioning), std::nullopt);
        };
        const Tensor latents =
            denoise(pipeline, options, randnPerSample(batches[b].seeds, "start", latentShape, context.device),
                    conditionOn(texts[b]), conditionOn(negative.expand_as(texts[b])), context);
        for (int64_t row = 0; row < latents.size(0); ++row) {
            context.throwIfInterrupted();
            StreamingDecoder decoder(*pipeline.vae, options.tileSize);
            context.sink(batches[b].prompts[row], toFrames(decoder.decode(latents.narrow(0, row, 1),
                                                                          StreamingDecoder::Chunk::Last)[0]));
        }
    }
}

}  // namespace reelsmith::flow
