#include "trainer/recipes/common/prompt_previews.h"

#include "trainer/data/clip_source.h"

namespace reelsmith {

void previewPrompts(const LatentDiffusion& model, const Denoiser& denoiser, const Encoders& encoders,
                    const Config& config, const PreviewContext& context) {
    TextList prompts = config.list("preview.prompts");
    if (prompts.empty()) prompts.emplace_back();
    const auto [begin, end] = context.placement.share(std::ssize(prompts));
    if (begin == end) return;
    const auto embed = [&](const std::string& prompt) {
        return encoders.text ? context.embed(prompt) : model.embed({prompt}, context.device)[0];
    };
    const Tensor negative = embed(config.text("preview.negative_prompt"));
    const Shape shape = model.latentShape(nominalClipShape(config, model.needs()));
    encoders.clips->parameters->ensureLoaded();
    const int64_t groupSize = config.integer("preview.batch_size");
    for (int64_t first = begin; first < end; first += groupSize) {
        const TextList group(prompts.begin() + first, prompts.begin() + std::min(first + groupSize, end));
        std::vector<Seed> seeds(group.size());
        for (int64_t i = 0; i < std::ssize(group); ++i)
            seeds[i] = Seed(config.integer("preview.seed")) / (first + i);
        const auto noise = [&](std::string_view purpose) {
            return gaussianRows(seeds, purpose, shape, context.device);
        };
        std::vector<Tensor> rows;
        rows.reserve(group.size());
        for (const std::string& prompt : group) rows.push_back(embed(prompt));
        const Tensor text = at::stack(rows);
        const auto fresh = [&](int64_t timestep) { return noise(std::to_string(timestep)); };
        const Tensor latents = model.denoise(denoiser, noise("start"), text, negative.expand_as(text),
                                             Sampling::from(config), fresh, context.mayStop);
        for (int64_t i = 0; i < std::ssize(group); ++i)
            context.sink(group[i], toFrames(model.decode(latents[i])));
    }
}

}  // namespace reelsmith
