#pragma once

#include "trainer/recipes/common/previews/prompt_batches.h"
#include "trainer/recipes/common/stable_diffusion/pipeline.h"

namespace reelsmith {

struct PromptPreviewOptions : PromptOptions {
    std::string negativePrompt;
    DdimOptions sampling;
    Shape clipShape;  ///< [F,H,W] of the training clips

    /// Throws ConfigError.
    static PromptPreviewOptions from(const Config& config, const StableDiffusionPipeline& pipeline);

    /// The negative prompt, and then the others.
    TextList allPrompts() const;
};

/// Samples a video for each of this rank's prompts. `encoders` are those of `pipeline`.
void previewPrompts(const StableDiffusionPipeline& pipeline, const UnetForward& unet,
                    const Encoders& encoders, const PromptPreviewOptions& options,
                    const PreviewContext& context);

}  // namespace reelsmith
