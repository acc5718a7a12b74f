#pragma once

#include "trainer/base/json.h"
#include "trainer/nn/text_layers.h"

namespace reelsmith {

/// The defaults are those of Gemma-2 2B.
struct Gemma2Config {
    int64_t vocabSize = 256000;
    int64_t width = 2304;
    int64_t mlpWidth = 9216;
    int64_t layers = 26;
    int64_t heads = 8;
    int64_t keyValueHeads = 4;
    int64_t headSize = 256;
    int64_t slidingWindow = 4096;      ///< how many tokens the even layers see
    double queryPreAttnScalar = 256;   ///< scores are divided by its root
    double attnLogitSoftcapping = 50;  ///< 0 is none
    double ropeTheta = 10000;
    double eps = 1e-6;

    static Gemma2Config read(const JsonFile& json);
};

/// Gemma-2 without its output layer, with the keys of transformers' Gemma2Model.
class Gemma2Model {
public:
    Gemma2Model(const Weights& root, const Gemma2Config& config);

    /// `file` with this class's keys, if it holds a Gemma2Model, a Gemma2ForCausalLM or ComfyUI's copy.
    static std::optional<TensorFile> recognize(TensorFile file);

    Tensor operator()(const Tensor& ids) const;  // [T] -> [T,width], after the final norm

private:
    class DecoderLayer {
    public:
        DecoderLayer(const Weights& w, const Gemma2Config& config, bool isSliding);
        Tensor operator()(Tensor x, const Tensor& cosines, const Tensor& sines) const;

    private:
        Tensor selfAttn(const Tensor& x, const Tensor& cosines, const Tensor& sines) const;

        Gemma2Config config_;
        bool isSliding_;
        RMSNorm inputLayernorm_;
        Linear qProj_;
        Linear kProj_;
        Linear vProj_;
        Linear oProj_;
        RMSNorm postAttentionLayernorm_;
        RMSNorm preFeedforwardLayernorm_;
        GatedMlp mlp_;
        RMSNorm postFeedforwardLayernorm_;
    };

    Gemma2Config config_;
    Embedding embedTokens_;
    std::vector<DecoderLayer> layers_;
    RMSNorm norm_;
};

}  // namespace reelsmith
