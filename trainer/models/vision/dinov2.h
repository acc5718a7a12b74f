#pragma once

#include "trainer/base/io/files.h"
#include "trainer/nn/attention.h"

namespace reelsmith {

/// The defaults are those of transformers.
struct Dinov2Config {
    int64_t width = 768;
    int64_t layers = 12;
    int64_t heads = 12;
    int64_t mlpWidth = 3072;
    bool useSwigluFfn = false;  ///< SwiGLU, as in the giant
    int64_t patch = 14;
    int64_t grid = 16;  ///< patches along a side of the stored positions
    double eps = 1e-6;

    static Dinov2Config read(const fs::path& folder);
};

/// The DINOv2 image encoder, with the keys of transformers' Dinov2Model.
class Dinov2Model {
public:
    Dinov2Model(const Weights& w, const Dinov2Config& config);

    /// Normalises bytes [...,3] by ImageNet's mean and standard deviation.
    static Tensor normalize(const Tensor& bytes);

    /// Normalised [B,H,W,3] of any size -> [B,1+(H/patch)*(W/patch),width], with the class token first.
    Tensor operator()(const Tensor& pixels) const;

private:
    class Layer {
    public:
        Layer(const Weights& w, const Dinov2Config& config);
        Tensor operator()(const Tensor& x) const;

    private:
        Tensor mlp(const Tensor& x) const;

        LayerNorm norm1_;
        Attention attention_;
        Parameter layerScale1_;
        LayerNorm norm2_;
        Linear fc1_;
        Linear fc2_;
        Parameter layerScale2_;
        bool useSwiglu_;
    };

    Tensor interpolatePosEncoding(int64_t rows, int64_t columns) const;

    int64_t grid_;
    Conv2d patchEmbeddings_;
    Parameter clsToken_;
    Parameter positionEmbeddings_;
    std::vector<Layer> layers_;
    LayerNorm layernorm_;
};

}  // namespace reelsmith
