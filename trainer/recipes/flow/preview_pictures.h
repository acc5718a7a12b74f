#pragma once

#include <mutex>

#include "trainer/recipes/common/previews/prompt_batches.h"
#include "trainer/recipes/flow/pipeline.h"

namespace reelsmith::flow {

/// The pictures that previews start and end on: `preview.images` and `preview.last_images`, or else, for a
/// model that needs them, the frames of example clips.
class PreviewPictures {
public:
    /// Reads no file, since an export needs none. `clipShape` is [F,H,W]. Throws ConfigError.
    PreviewPictures(const Config& config, const Pipeline& pipeline, Shape clipShape);

    /// The settings of the pictures that the model takes.
    TextList keys() const;
    /// Reads the files, and checks that they go with the prompts. Throws ConfigError.
    void validate(int64_t prompts) const;

    /// A conditioning without its text for each of `batches`. Only the autoencoder stays loaded.
    std::vector<Conditioning> encode(const std::vector<PromptBatch>& batches, const PromptOptions& options,
                                     const PreviewContext& context) const;

private:
    /// Bytes [1 or 2,H,W,3] for each of `preview.images`: the first frame, and any last one.
    const Tensors& files() const;
    /// [F,H,W,3] in [-1,1], which ends on the last picture and shows the first until then.
    Tensor clipOf(int64_t prompt, Seed seed, const PreviewContext& context) const;
    Conditioning encodeBatch(const PromptBatch& batch, const PreviewContext& context) const;

    Config config_;
    const Pipeline* pipeline_;
    Shape clipShape_;
    mutable std::once_flag isRead_;
    mutable Tensors files_;
};

}  // namespace reelsmith::flow
