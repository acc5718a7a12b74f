#pragma once

#include "trainer/recipes/common/previews/prompt_batches.h"
#include "trainer/recipes/flow/pipeline.h"

namespace reelsmith::flow {

struct PreviewOptions {
    PromptOptions prompts;
    std::string negativePrompt;
    Shape clipShape;  ///< [F,H,W]
    int64_t steps = 1;
    double shift = 1;
    double guidance = 1;
    int64_t tileSize = 0;  ///< of decoding, in pixels; 0 is whole frames

    /// Throws ConfigError.
    static PreviewOptions from(const Config& config, const ClipRequirements& required);
};

/// Samples this rank's share of the prompts. A model that takes an image gets the first frame of an example
/// clip.
void renderPreviews(const Pipeline& pipeline, const PreviewOptions& options, const PreviewContext& context);

}  // namespace reelsmith::flow
