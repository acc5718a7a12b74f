#include "trainer/recipes/common/stable_diffusion/prompt_previews.h"

#include "trainer/dataloader/clip_source.h"
#include "trainer/dataset/scan/encoded_clip.h"
#include "trainer/recipes/common/previews/prompt_batches.h"

namespace reelsmith {

void previewPrompts(const StableDiffusionPipeline& model, const Denoiser& denoiser, const Encoders& encoders,
                    const Config& config, const PreviewContext& context) {
    const std::vector<PromptBatch> groups = PromptBatch::of(config, context.world);
    if (groups.empty()) return;
    const auto embed = [&](const std::string& prompt) {
        return encoders.contains(textEmbeddingName) ? context.embed(prompt)
                                                    : model.embed({prompt}, context.device)[0];
    };
    const Tensor negative = embed(config.text("preview.negative_prompt"));
    const Shape shape = model.latentShape(nominalClipShape(config, model.needs()));
    encoders.at(latentMeanName).parameters->residency().ensureLoaded();
    for (const PromptBatch& group : groups) {
        const auto noise = [&](std::string_view purpose) {
            return randnPerSample(group.seeds, purpose, shape, context.device);
        };
        const Tensor text = encodePrompts(group.prompts, embed);
        const auto fresh = [&](int64_t timestep) { return noise(std::to_string(timestep)); };
        const Tensor latents =
            model.denoise(denoiser, noise("start"), text, negative.expand_as(text),
                          SamplingOptions::from(config), fresh, context.throwIfInterrupted);
        for (int64_t i = 0; i < latents.size(0); ++i)
            context.sink(group.prompts[i], toFrames(model.decode(latents[i])));
    }
}

}  // namespace reelsmith
