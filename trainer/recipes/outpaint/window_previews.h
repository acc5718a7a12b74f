#pragma once

#include "trainer/recipes/common/stable_diffusion/prompt_previews.h"
#include "trainer/recipes/outpaint/pipeline.h"

namespace reelsmith::outpaint {

struct WindowPreviewOptions : PromptPreviewOptions {
    int64_t clips = 0;
    bool usesCaptions = false;  ///< in place of the prompts
    TriggerWord trigger;        ///< for those

    /// Throws ConfigError.
    static WindowPreviewOptions from(const Config& config, const Pipeline& pipeline);
};

/// Outpaints one window of each of this rank's preview clips, and shows three panels: the clip, the masked
/// input and the result.
void previewWindows(const Pipeline& pipeline, const WindowPreviewOptions& options,
                    const PreviewContext& context);

/// Shows each sample of a training batch as its window, the masked window and the anchor, side by side.
void visualizeWindows(const Batch& batch, const PreviewSink& sink);

}  // namespace reelsmith::outpaint
