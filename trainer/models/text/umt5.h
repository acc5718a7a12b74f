#pragma once

#include "trainer/base/json.h"
#include "trainer/nn/text_layers.h"

namespace reelsmith {

/// The defaults are those of transformers.
struct Umt5Config {
    int64_t vocabulary = 250112;
    int64_t width = 512;
    int64_t mlpWidth = 1024;
    int64_t layers = 8;
    int64_t heads = 6;
    int64_t headSize = 64;
    int64_t buckets = 32;    ///< of distances between tokens, half of them for each direction
    int64_t farthest = 128;  ///< the distance beyond which all share a bucket
    double eps = 1e-6;

    static Umt5Config read(const JsonFile& json);
    /// From the shapes in a file that Umt5::recognise() gave.
    static Umt5Config of(const TensorFile& file);
};

/// The encoder of umT5, with the keys of transformers' UMT5EncoderModel.
class Umt5 {
public:
    Umt5(const Weights& root, const Umt5Config& config);

    /// Gives the tensors of transformers' models, Wan's original file or ComfyUI's this class's keys.
    /// Nothing if `file` holds some other model.
    static std::optional<TensorFile> recognise(TensorFile file);

    Tensor operator()(const Tensor& ids) const;  // [T] -> [T,width], after the final norm

private:
    class Layer {
    public:
        Layer(const Weights& w, const Umt5Config& config);
        Tensor operator()(Tensor x, const Tensor& buckets) const;

    private:
        RMSNorm beforeAttention_;
        Linear query_;
        Linear key_;
        Linear value_;
        Parameter distanceBias_;  // unlike in T5, each layer has its own
        Linear out_;
        RMSNorm beforeMlp_;
        GatedMlp mlp_;
        int64_t headSize_;
    };

    Umt5Config config_;
    TokenTable tokens_;
    std::vector<Layer> layers_;
    RMSNorm finalNorm_;
};

}  // namespace reelsmith
