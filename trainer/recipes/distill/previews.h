#pragma once

#include "trainer/models/video_vae.h"
#include "trainer/recipes/common/previews/prompt_batches.h"
#include "trainer/recipes/distill/rollout.h"

namespace reelsmith::distill {

struct PreviewOptions {
    PromptOptions prompts;
    TextList laterPrompts;         ///< by the index of the prompt that each takes over from; may be fewer
    std::vector<int64_t> lengths;  ///< in frames
    int64_t height = 0;
    int64_t width = 0;
    int64_t tileSize = 0;  ///< of decoding, in pixels; 0 is whole frames
    Tensor firstFrame;     ///< bytes [1,H,W,3], or undefined
    RolloutOptions rollout;

    /// `clipShape` is the [F,H,W] of training. Throws ConfigError.
    static PreviewOptions from(const Config& config, const Shape& clipShape, const LatentFormat& format,
                               Log& log);
};

/// Renders each prompt at each length, and hands each chunk on as soon as it is decoded.
class Previews {
public:
    /// All but `options` must outlive this.
    Previews(PreviewOptions options, const SanaVideoTransformer3DModel& generator, const Schedule& schedule,
             VideoVae& vae)
        : options_(std::move(options)), generator_(generator), schedule_(schedule), vae_(vae) {}

    const PreviewOptions& options() const { return options_; }
    void render(const PreviewContext& context, ParameterSet& textEncoder) const;

private:
    void renderBatch(const PromptBatch& batch, const Tensor& text, int64_t length, const Tensor& firstLatent,
                     const PreviewContext& context) const;
    Tensor embed(const PromptBatch& batch, const PreviewContext& context) const;  // [S,B,T,D]
    const std::string& laterPromptOf(const PromptBatch& batch, int64_t row) const;
    std::string captionOf(const PromptBatch& batch, int64_t row, int64_t length) const;

    PreviewOptions options_;
    const SanaVideoTransformer3DModel& generator_;
    const Schedule& schedule_;
    VideoVae& vae_;
};

}  // namespace reelsmith::distill
