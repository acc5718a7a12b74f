#pragma once

#include "trainer/models/text/clip_encoder.h"

namespace reelsmith {

/// The defaults are those of transformers.
struct ClipVisionConfig {
    ClipEncoderConfig encoder{.width = 768, .mlpWidth = 3072, .heads = 12};
    int64_t imageSize = 224;
    int64_t patch = 32;

    /// One for each patch, and the class token.
    int64_t tokens() const { return 1 + (imageSize / patch) * (imageSize / patch); }
};

/// CLIP's vision tower as Wan 2.1's image-to-video models use it, with the keys of transformers'
/// CLIPVisionModel. They read the layer before the last, so what follows that is never loaded.
class ClipImageEncoder {
public:
    /// Checks and binds a folder or a file, in transformers' and ComfyUI's layout or in Wan's own, and reads
    /// no weights. Without a config.json it must have what ViT-H/14 has: heads of 80 and the exact GELU.
    /// Throws BadInput.
    explicit ClipImageEncoder(const fs::path& place);
    ClipImageEncoder(const ClipImageEncoder&) = delete;
    ClipImageEncoder& operator=(const ClipImageEncoder&) = delete;

    ParameterSet& parameters() { return parameters_; }
    int64_t width() const { return config_.encoder.width; }
    int64_t tokens() const { return config_.tokens(); }
    /// Everything besides the weights that affects the output.
    std::string cacheKey() const;

    /// [N,H,W,3] in [-1,1] -> `hidden_states[-2]`, [N,tokens(),width()]. A picture of any shape is squashed.
    Tensor operator()(const Tensor& pictures) const;

private:
    ClipImageEncoder(const fs::path& place, TensorFile file);

    ClipVisionConfig config_;
    ParameterSet parameters_;
    Conv2d patchEmbedding_;
    Parameter classEmbedding_;
    Parameter positionEmbedding_;
    LayerNorm preLayerNorm_;
    std::vector<ClipEncoderLayer> layers_;
};

}  // namespace reelsmith
