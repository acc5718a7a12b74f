#pragma once

#include "trainer/recipes/flow/preview_pictures.h"

namespace reelsmith::flow {

/// `config` with the model's own sampler settings and frame rate wherever it asks for those.
Config withSamplerDefaults(Config config, const Pipeline& pipeline);

struct PreviewOptions {
    PromptOptions prompts;
    std::string negativePrompt;
    Shape clipShape;         ///< [F,H,W]
    bool usesUniPc = false;  ///< or else Euler's method
    int64_t steps = 1;
    double shift = 1;
    double guidance = 1;
    double lowNoiseGuidance = 1;  ///< for any denoiser after the first
    int64_t tileSize = 0;         ///< of decoding, in pixels; 0 is whole frames

    /// Throws ConfigError.
    static PreviewOptions from(const Config& given, const Pipeline& pipeline);
};

/// Samples this rank's share of the prompts.
void renderPreviews(const Pipeline& pipeline, const PreviewOptions& options, const PreviewPictures& pictures,
                    const PreviewContext& context);

}  // namespace reelsmith::flow
