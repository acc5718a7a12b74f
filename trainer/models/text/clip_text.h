#pragma once

#include "trainer/models/text/clip_encoder.h"

namespace reelsmith {

/// The defaults are those of transformers, which leaves them out of some files.
struct ClipTextConfig : ClipEncoderConfig {
    int64_t vocabulary = 49408;
    int64_t positions = 77;

    static ClipTextConfig read(const fs::path& folder);
};

/// CLIP's text transformer, with the keys of transformers' CLIPTextModel.
class ClipTextModel {
public:
    ClipTextModel(const Weights& root, const ClipTextConfig& config);

    /// The weights in `folder`, whether or not their keys begin with "text_model".
    static TensorFile openWeights(const fs::path& folder);

    /// ids [B,T] -> [B,T,width], after the final norm. The mask is causal only: padding is attended to.
    Tensor operator()(const Tensor& ids) const;

private:
    Parameter tokenEmbedding_;
    Parameter positionEmbedding_;
    std::vector<ClipEncoderLayer> layers_;
    LayerNorm finalLayerNorm_;
};

}  // namespace reelsmith
