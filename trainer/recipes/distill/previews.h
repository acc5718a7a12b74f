#pragma once

#include "trainer/recipes/common/previews/prompt_batches.h"
#include "trainer/recipes/common/video_codec.h"
#include "trainer/recipes/distill/rollout.h"

namespace reelsmith::distill {

/// Renders `preview.prompts` at each of `preview.lengths`, and hands each chunk on as soon as it is decoded.
class Previews {
public:
    /// All arguments but `log` must outlive this. Throws ConfigError.
    Previews(const Config& config, const SanaTransformer& generator, const Schedule& schedule,
             VideoCodec& codec, Shape pixels, Log& log);

    void render(const PreviewContext& context, ParameterSet& textEncoder) const;

private:
    void renderGroup(const PromptBatch& group, const Tensor& text, int64_t length, const Tensor& firstFrame,
                     const PreviewContext& context) const;
    Tensor embed(const PromptBatch& group, const PreviewContext& context) const;  // [S,B,T,D]
    const std::string& laterPromptOf(const PromptBatch& group, int64_t row) const;
    std::string captionOf(const PromptBatch& group, int64_t row, int64_t length) const;

    const Config& config_;
    const SanaTransformer& generator_;
    const Schedule& schedule_;
    VideoCodec& codec_;
    Shape pixels_;  // [F,H,W]
    std::vector<int64_t> lengths_;
    Tensor firstPicture_;  // bytes [1,H,W,3], or undefined
};

}  // namespace reelsmith::distill
