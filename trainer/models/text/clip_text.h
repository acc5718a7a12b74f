#pragma once

#include "trainer/base/io/files.h"
#include "trainer/nn/attention.h"

namespace reelsmith {

/// The defaults are those of transformers, which leaves them out of some files.
struct ClipTextConfig {
    int64_t vocabulary = 49408;
    int64_t positions = 77;
    int64_t width = 512;
    int64_t mlpWidth = 2048;
    int64_t layers = 12;
    int64_t heads = 8;
    bool quickGelu = true;
    double eps = 1e-5;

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
    class EncoderLayer {
    public:
        EncoderLayer(const Weights& w, const ClipTextConfig& config);
        Tensor operator()(Tensor x) const;

    private:
        LayerNorm layerNorm1_;
        Attention selfAttn_;
        LayerNorm layerNorm2_;
        Linear fc1_;
        Linear fc2_;
        bool quickGelu_;
    };

    Parameter tokenEmbedding_;
    Parameter positionEmbedding_;
    std::vector<EncoderLayer> layers_;
    LayerNorm finalLayerNorm_;
};

}  // namespace reelsmith
