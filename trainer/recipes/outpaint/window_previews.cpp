#include "trainer/recipes/outpaint/window_previews.h"

#include "trainer/dataloader/clip_source.h"
#include "trainer/recipes/common/previews/examples.h"
#include "trainer/weights/transfer.h"

namespace reelsmith::outpaint {
namespace {

struct PreviewWindow {
    std::string title;
    Seed seed;
    Tensor pixels;  // [F,H,W,3]
    Tensor maskedPixels;
    WindowInputs inputs;
};

PreviewWindow prepareWindow(const Pipeline& pipeline, const WindowPreviewOptions& options,
                            const PreviewContext& context, int64_t number) {
    const Subset& clips = context.examples();
    const Seed seed = options.seed / number;
    auto [index, tensors] = loadExample(clips, number, seed);
    for (auto& entry : tensors) entry.second = toDevice(entry.second, context.device).unsqueeze(0);
    const std::string prompt = options.usesCaptions
                                   ? options.trigger.applyTo(clips.source->drawCaption({index, seed}))
                                   : options.prompts[number % std::ssize(options.prompts)];

    const Tensor pixels = toPixels(tensors.at("video"));
    const Tensor maskedPixels = pixels * tensors.at("known").unsqueeze(1);
    WindowInputs inputs{
        .conditions = {.unknown = pipeline.latentMask(tensors.at("known")),
                       .masked = pipeline.encode(maskedPixels).mean * pipeline.base().latentScalingFactor(),
                       .text = context.embed(prompt).unsqueeze(0),
                       .stride = tensors.at("stride"),
                       .position = tensors.at("position")},
        .negativePromptEmbeds = context.embed(options.negativePrompt).unsqueeze(0)};
    if (const AnchorEncoder* encoder = pipeline.anchorEncoder())
        pipeline.setAnchor(inputs, (*encoder)(tensors.at("anchor"), tensors.at("anchor_inside")));
    const std::string name = fs::path(clips.source->name(index)).filename().string();
    return {prompt.empty() ? name : fmt::format("{}: {}", name, prompt), seed, pixels[0], maskedPixels[0],
            std::move(inputs)};
}

void renderWindows(const Pipeline& pipeline, const std::vector<PreviewWindow>& batch,
                   const PreviewContext& context) {
    std::vector<Seed> seeds;
    std::vector<WindowInputs> each;
    for (const PreviewWindow& window : batch) {
        seeds.push_back(window.seed);
        each.push_back(window.inputs);
    }
    const WindowInputs inputs = WindowInputs::cat(each);
    const auto predict = [&](const Tensor& sample, int64_t timestep) {
        context.throwIfInterrupted();
        return pipeline.predict(sample, timestep, inputs);
    };
    const Tensor latents =
        pipeline.denoise({seeds, inputs.conditions.masked.sizes().slice(1).vec(), context.device}, predict);
    for (int64_t i = 0; const PreviewWindow& window : batch)
        context.sink(
            window.title,
            toFrames(at::cat({window.pixels, window.maskedPixels, pipeline.decode(latents[i++])}, 2)));
}

}  // namespace

WindowPreviewOptions WindowPreviewOptions::from(const Config& config, const Pipeline& pipeline) {
    return {PromptPreviewOptions::from(config, pipeline.base()), config.integer("preview.clips"),
            config.list("preview.prompts").empty(), TriggerWord::from(config)};
}

void previewWindows(const Pipeline& pipeline, const WindowPreviewOptions& options,
                    const PreviewContext& context) {
    const auto [begin, end] =
        context.world.share(std::min(options.clips, std::ssize(context.examples().members)));
    std::vector<PreviewWindow> batch;
    for (int64_t number = begin; number < end; ++number) {
        context.throwIfInterrupted();
        PreviewWindow window = prepareWindow(pipeline, options, context, number);
        if (!batch.empty() && batch[0].pixels.sizes() != window.pixels.sizes())
            renderWindows(pipeline, std::exchange(batch, {}), context);
        batch.push_back(std::move(window));
        if (std::ssize(batch) == options.batchSize || number + 1 == end)
            renderWindows(pipeline, std::exchange(batch, {}), context);
    }
}

void visualizeWindows(const Batch& batch, const PreviewSink& sink) {
    for (int64_t i = 0; i < std::ssize(batch.captions); ++i) {
        const Tensor pixels = toPixels(batch.tensors.at("video")[i].cpu());
        std::vector panels{pixels, pixels * batch.tensors.at("known")[i].cpu()};
        if (batch.tensors.contains("anchor")) {
            const auto resize = [&](const Tensor& images) {
                return at::upsample_nearest2d(images, {pixels.size(1), pixels.size(1)});
            };
            panels.push_back(toPixels(applyAsNchw(batch.tensors.at("anchor")[i].cpu(), resize)));
        }
        sink(batch.captions[i], toFrames(at::cat(panels, 2)));
    }
}

}  // namespace reelsmith::outpaint
