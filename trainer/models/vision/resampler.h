#pragma once

#include "trainer/nn/layers.h"

namespace reelsmith {

/// LayerNorm and a GELU MLP without biases, under the numbers that they have in a PyTorch Sequential.
class PreNormFeedForward {
public:
    PreNormFeedForward(const Weights& w, int64_t width);

    Tensor operator()(const Tensor& x) const { return linear2_(at::gelu(linear1_(norm_(x)))); }

private:
    LayerNorm norm_;
    Linear linear1_;
    Linear linear2_;
};

/// IP-Adapter Plus's Perceiver: a fixed number of learned tokens that read any number of features.
class Resampler {
public:
    struct Options {
        int64_t featureWidth;
        int64_t width;
        int64_t tokens = 64;
        int64_t layers = 4;
        int64_t headSize = 64;
        int64_t heads = 12;
    };
    Resampler(const Weights& w, const Options& options);

    Tensor operator()(const Tensor& features) const;  // [B,L,featureWidth] -> [B,tokens,width]

private:
    struct Layer {
        Layer(const Weights& w, const Options& options);
        Tensor operator()(const Tensor& tokens, const Tensor& features) const;

        LayerNorm norm1;
        LayerNorm norm2;
        Linear toQ;
        Linear toKv;
        Linear toOut;
        PreNormFeedForward ff;
        int64_t headSize;
    };

    Parameter latents_;
    Linear projIn_;
    std::vector<Layer> layers_;
    Linear projOut_;
    LayerNorm normOut_;
};

}  // namespace reelsmith
