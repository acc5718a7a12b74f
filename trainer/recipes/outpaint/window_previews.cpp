#include "trainer/recipes/outpaint/window_previews.h"

#include "trainer/dataloader/clip_source.h"
#include "trainer/weights/transfer.h"

namespace reelsmith::outpaint {
namespace {

struct Example {
    std::string caption;
    Seed seed;
    Tensor pixels;  // [F,H,W,3]
    Tensor masked;
    Pipeline::WindowInputs windows;
};

/// A clip that has broken since the scan gives way to the next, as it must not end the run.
std::pair<int64_t, NamedTensors> loadSound(const Subset& clips, int64_t number, Seed seed) {
    for (int64_t tried = 0;; ++tried) {
        const int64_t index = clips.members[(number + tried) % std::ssize(clips.members)];
        try {
            return {index, clips.source->load({index, seed})};
        } catch (const BrokenClip&) {
            if (tried + 1 == std::ssize(clips.members)) throw;
        }
    }
}

Example prepare(const Pipeline& model, const Config& config, const PreviewContext& context, int64_t number) {
    const Subset& clips = context.examples();
    const Seed seed = Seed(config.integer("preview.seed")) / number;
    auto [index, row] = loadSound(clips, number, seed);
    for (auto& entry : row) entry.second = toDevice(entry.second, context.device).unsqueeze(0);
    const TextList& prompts = config.list("preview.prompts");
    const std::string caption =
        prompts.empty() ? clips.source->caption(index) : prompts[number % std::ssize(prompts)];

    const Tensor pixels = toPixels(row.at("video"));
    const Tensor masked = pixels * row.at("known").unsqueeze(1);
    Pipeline::WindowInputs windows{
        .conditions = {.unknown = model.unknownLatents(row.at("known")),
                       .masked = model.encode(masked).mean * model.diffusion().scalingFactor(),
                       .text = context.embed(caption).unsqueeze(0),
                       .stride = row.at("stride"),
                       .position = row.at("position")},
        .negative = context.embed(config.text("preview.negative_prompt")).unsqueeze(0)};
    if (const AnchorEncoder* encoder = model.anchorEncoder())
        model.describeAnchor(windows, (*encoder)(row.at("anchor"), row.at("anchor_inside")));
    const std::string name = fs::path(clips.source->name(index)).filename().string();
    return {caption.empty() ? name : fmt::format("{}: {}", name, caption), seed, pixels[0], masked[0],
            std::move(windows)};
}

void render(const Pipeline& model, const std::vector<Example>& group, const PreviewContext& context) {
    std::vector<Seed> seeds;
    std::vector<Pipeline::WindowInputs> rows;
    for (const Example& example : group) {
        seeds.push_back(example.seed);
        rows.push_back(example.windows);
    }
    const auto windows = Pipeline::WindowInputs::joined(rows);
    const auto denoiser = [&](const Tensor& noisy, int64_t timestep) {
        context.throwIfInterrupted();
        return model.predict(noisy, timestep, windows);
    };
    const Tensor latents =
        model.sample(seeds, windows.conditions.masked.sizes().slice(1).vec(), context.device, denoiser);
    for (int64_t row = 0; const Example& example : group)
        context.sink(example.caption,
                     toFrames(at::cat({example.pixels, example.masked, model.decode(latents[row++])}, 2)));
}

}  // namespace

void previewWindows(const Pipeline& model, const Config& config, const PreviewContext& context) {
    const auto [begin, end] = context.world.share(
        std::min(config.integer("preview.clips"), std::ssize(context.examples().members)));
    std::vector<Example> group;
    for (int64_t number = begin; number < end; ++number) {
        context.throwIfInterrupted();
        Example example = prepare(model, config, context, number);
        if (!group.empty() && group[0].pixels.sizes() != example.pixels.sizes())
            render(model, std::exchange(group, {}), context);
        group.push_back(std::move(example));
        if (std::ssize(group) == config.integer("preview.batch_size") || number + 1 == end)
            render(model, std::exchange(group, {}), context);
    }
}

void showWindows(const Batch& batch, const PreviewSink& sink) {
    for (int64_t row = 0; row < std::ssize(batch.captions); ++row) {
        const Tensor pixels = toPixels(batch.tensors.at("video")[row].cpu());
        std::vector panels{pixels, pixels * batch.tensors.at("known")[row].cpu()};
        if (batch.tensors.contains("anchor")) {
            const auto resize = [&](const Tensor& images) {
                return at::upsample_nearest2d(images, {pixels.size(1), pixels.size(1)});
            };
            panels.push_back(toPixels(applyAsNchw(batch.tensors.at("anchor")[row].cpu(), resize)));
        }
        sink(batch.captions[row], toFrames(at::cat(panels, 2)));
    }
}

}  // namespace reelsmith::outpaint
