#pragma once

#include "trainer/recipes/common/stable_diffusion/pipeline.h"

namespace reelsmith {

/// Renders this rank's share of `preview.prompts`, at the size of the training clips.
void previewPrompts(const StableDiffusionPipeline& model, const Denoiser& denoiser, const Encoders& encoders,
                    const Config& config, const PreviewContext& context);

}  // namespace reelsmith
