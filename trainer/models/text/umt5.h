#pragma once

#include "trainer/base/json.h"
#include "trainer/nn/text_layers.h"

namespace reelsmith {

/// The defaults are those of transformers.
struct Umt5Config {
    int64_t vocabSize = 250112;
    int64_t width = 512;
    int64_t mlpWidth = 1024;
    int64_t layers = 8;
    int64_t heads = 6;
    int64_t headSize = 64;
    int64_t buckets = 32;       ///< of distances between tokens, half of them for each direction
    int64_t maxDistance = 128;  ///< the distance beyond which all share a bucket
    double eps = 1e-6;

    static Umt5Config read(const JsonFile& json);
    /// From the shapes in a file that Umt5EncoderModel::recognize() gave.
    static Umt5Config infer(const TensorFile& file);
};

/// The encoder of umT5, with the keys of transformers' UMT5EncoderModel.
class Umt5EncoderModel {
public:
    Umt5EncoderModel(const Weights& root, const Umt5Config& config);

    /// `file` with this class's keys, if it holds umT5 in transformers', Wan's or ComfyUI's layout.
    static std::optional<TensorFile> recognize(TensorFile file);

    Tensor operator()(const Tensor& ids) const;  // [T] -> [T,width], after the final norm

private:
    class Block {
    public:
        Block(const Weights& w, const Umt5Config& config);
        Tensor operator()(Tensor x, const Tensor& buckets) const;

    private:
        RMSNorm attentionLayerNorm_;
        Linear q_;
        Linear k_;
        Linear v_;
        Parameter relativeAttentionBias_;  // unlike in T5, each layer has its own
        Linear o_;
        RMSNorm ffLayerNorm_;
        GatedMlp denseReluDense_;
        int64_t headSize_;
    };

    Umt5Config config_;
    Embedding shared_;
    std::vector<Block> blocks_;
    RMSNorm finalLayerNorm_;
};

}  // namespace reelsmith
