#include "trainer/recipes/common/stable_diffusion/prompt_previews.h"

#include "trainer/dataloader/clip_source.h"
#include "trainer/dataset/scan/encoded_clip.h"

namespace reelsmith {

PromptPreviewOptions PromptPreviewOptions::from(const Config& config,
                                                const StableDiffusionPipeline& pipeline) {
    return {PromptOptions::from(config), config.text("preview.negative_prompt"),
            DdimOptions::from(config, pipeline.scheduler()),
            nominalClipShape(config, pipeline.clipRequirements())};
}

TextList PromptPreviewOptions::allPrompts() const {
    TextList all{negativePrompt};
    all.insert(all.end(), prompts.begin(), prompts.end());
    return all;
}

void previewPrompts(const StableDiffusionPipeline& pipeline, const UnetForward& unet,
                    const Encoders& encoders, const PromptPreviewOptions& options,
                    const PreviewContext& context) {
    const std::vector<PromptBatch> batches = options.batches(context.world);
    if (batches.empty()) return;
    const auto encode = [&](const std::string& prompt) {
        return encoders.contains(textEmbeddingName) ? context.embed(prompt)
                                                    : pipeline.encodePrompt({prompt}, context.device)[0];
    };
    const Tensor negativePromptEmbeds = encode(options.negativePrompt);
    encoders.at(latentMeanName).parameters->residency().ensureLoaded();
    for (const PromptBatch& batch : batches) {
        const SamplingNoise noise{batch.seeds, pipeline.latentShape(options.clipShape), context.device};
        const Tensor promptEmbeds = encodePrompts(batch.prompts, encode);
        const Tensor latents = pipeline.denoise(unet, noise.initialLatents(), promptEmbeds,
                                                negativePromptEmbeds.expand_as(promptEmbeds),
                                                options.sampling, noise, context.throwIfInterrupted);
        for (int64_t i = 0; i < latents.size(0); ++i)
            context.sink(batch.prompts[i], toFrames(pipeline.decode(latents[i])));
    }
}

}  // namespace reelsmith
