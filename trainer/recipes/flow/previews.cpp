#include "trainer/recipes/flow/previews.h"

#include "trainer/dataloader/clip_source.h"
#include "trainer/diffusion/flow.h"
#include "trainer/ops/layout.h"
#include "trainer/recipes/common/previews/examples.h"
#include "trainer/recipes/common/video/encoders.h"
#include "trainer/weights/transfer.h"

namespace reelsmith::flow {
namespace {

/// `frame` [1,H,W,3], cropped at its centre and scaled, as each frame of a clip of `shape` [F,H,W].
Tensor toStillClip(const Tensor& frame, const Shape& shape) {
    const int64_t height = std::min(frame.size(1), frame.size(2) * shape[1] / shape[2]);
    const int64_t width = std::min(frame.size(2), frame.size(1) * shape[2] / shape[1]);
    const Tensor crop =
        frame.narrow(1, (frame.size(1) - height) / 2, height).narrow(2, (frame.size(2) - width) / 2, width);
    const auto resize = [&](const Tensor& images) {
        return at::upsample_bilinear2d(images, {shape[1], shape[2]}, /*align_corners=*/false);
    };
    return applyAsNchw(crop, resize).expand({shape[0], -1, -1, -1});
}

/// Conditioning::image, from one example clip for each prompt.
NamedTensors encodeExamples(const Pipeline& pipeline, const PromptBatch& batch, const Shape& clipShape,
                            const PreviewContext& context) {
    if (pipeline.imageEncoders.empty()) return {};
    std::map<std::string, std::vector<Tensor>> rows;
    for (int64_t row = 0; row < std::ssize(batch.prompts); ++row) {
        const Tensor video =
            loadExample(context.examples(), batch.first + row, batch.seeds[row]).second.at("video");
        const Tensor clip = toStillClip(toPixels(toDevice(video.slice(0, 0, 1), context.device)), clipShape);
        for (const ImageEncoder& encoder : pipeline.imageEncoders) {
            encoder.parameters->residency().ensureLoaded();
            rows[encoder.name].push_back(encoder.encode(clip).to(at::kFloat));
        }
    }
    NamedTensors image;
    for (const auto& [name, tensors] : rows) image[name] = at::stack(tensors);
    return image;
}

/// The two passes of classifier-free guidance run in turn: a video fills a GPU by itself.
Tensor denoise(const Pipeline& pipeline, const PreviewOptions& options, const Tensor& noise,
               const Conditioning& positive, const Conditioning& negative, const PreviewContext& context) {
    const auto predict = [&](const Tensor& noisy, double sigma) {
        const auto velocity = [&](const Conditioning& conditioning) {
            context.throwIfInterrupted();
            const Tensor timesteps = at::full({noisy.size(0)}, numTrainTimesteps * sigma, noisy.options());
            return pipeline.denoiserAt(sigma)(noisy, timesteps, conditioning);
        };
        Tensor conditional = velocity(positive);
        return options.guidance == 1 ? conditional
                                     : at::lerp(velocity(negative), conditional, options.guidance);
    };
    const std::vector<double> sigmas = pipeline.model->family()
                                           .samplingSigmas(options.steps, options.shift)
                                           .value_or(eulerSigmas(options.steps, options.shift));
    return withCleanFrames(sampleEuler(noise, sigmas, predict), positive);
}

}  // namespace

PreviewOptions PreviewOptions::from(const Config& config, const ClipRequirements& required) {
    return {.prompts = PromptOptions::from(config),
            .negativePrompt = config.text("preview.negative_prompt"),
            .clipShape = nominalClipShape(config, required),
            .steps = config.integer("preview.steps"),
            .shift = config.real("preview.shift"),
            .guidance = config.real("preview.guidance"),
            .tileSize = config.integer("preview.tile")};
}

void renderPreviews(const Pipeline& pipeline, const PreviewOptions& options, const PreviewContext& context) {
    const std::vector<PromptBatch> batches = options.prompts.batches(context.world);
    if (batches.empty()) return;
    Tensor negative;
    std::vector<Tensor> texts;
    texts.reserve(batches.size());
    encodeThenUnload(pipeline.textEncoder->parameters(), options.prompts, context.world, [&] {
        negative = context.embedAs(negativeEmbeddingName, options.negativePrompt);
        for (const PromptBatch& batch : batches) texts.push_back(encodePrompts(batch.prompts, context.embed));
    });

    pipeline.vae->parameters().residency().ensureLoaded();
    const Shape latentShape = pipeline.vae->latentShape(options.clipShape);
    for (size_t b = 0; b < batches.size(); ++b) {
        const NamedTensors image = encodeExamples(pipeline, batches[b], options.clipShape, context);
        const auto conditionOn = [&](const Tensor& text) {
            return pipeline.model->prepareConditioning(Conditioning::of(text, image), std::nullopt);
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
