#pragma once

#include "trainer/base/json.h"
#include "trainer/nn/text_layers.h"

namespace reelsmith {

/// The defaults are those of Gemma-2 2B.
struct Gemma2Config {
    int64_t vocabulary = 256000;
    int64_t width = 2304;
    int64_t mlpWidth = 9216;
    int64_t layers = 26;
    int64_t heads = 8;
    int64_t keyHeads = 4;
    int64_t headSize = 256;
    int64_t window = 4096;      ///< how many tokens the even layers see
    double scoreDivisor = 256;  ///< scores are divided by its root
    double softCap = 50;        ///< 0 is none
    double ropeBase = 10000;
    double eps = 1e-6;

    static Gemma2Config read(const JsonFile& json);
};

/// Gemma-2 without its output layer, with the keys of transformers' Gemma2Model.
class Gemma2 {
public:
    Gemma2(const Weights& root, const Gemma2Config& config);

    /// Gives the tensors of a Gemma2Model, a Gemma2ForCausalLM or a ComfyUI file this class's keys.
    /// Nothing if `file` holds some other model.
    static std::optional<TensorFile> recognise(TensorFile file);

    Tensor operator()(const Tensor& ids) const;  // [T] -> [T,width], after the final norm

private:
    class Layer {
    public:
        Layer(const Weights& w, const Gemma2Config& config, bool slides);
        Tensor operator()(Tensor x, const Tensor& cosines, const Tensor& sines) const;

    private:
        Tensor attend(const Tensor& x, const Tensor& cosines, const Tensor& sines) const;

        Gemma2Config config_;
        bool slides_;
        RMSNorm beforeAttention_;
        Linear query_;
        Linear key_;
        Linear value_;
        Linear out_;
        RMSNorm afterAttention_;
        RMSNorm beforeMlp_;
        GatedMlp mlp_;
        RMSNorm afterMlp_;
    };

    Gemma2Config config_;
    TokenTable tokens_;
    std::vector<Layer> layers_;
    RMSNorm finalNorm_;
};

}  // namespace reelsmith
