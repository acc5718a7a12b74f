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
    bool gatedMlp = false;  ///< SwiGLU, as in the giant
    int64_t patch = 14;
    int64_t grid = 16;  ///< patches along a side of the stored positions
    double eps = 1e-6;

    static Dinov2Config read(const fs::path& folder);
};

/// The DINOv2 image encoder, with the keys of transformers' Dinov2Model.
class Dinov2Model {
public:
    Dinov2Model(const Weights& w, const Dinov2Config& config);

    /// Bytes [...,3] by ImageNet's means and deviations.
    static Tensor normalize(const Tensor& bytes);

    /// Normalised [B,H,W,3] of any size -> [B,1+(H/patch)*(W/patch),width], with the class token first.
    Tensor operator()(const Tensor& pixels) const;

private:
    class Block {
    public:
        Block(const Weights& w, const Dinov2Config& config);
        Tensor operator()(const Tensor& x) const;

    private:
        Tensor feedForward(const Tensor& x) const;

        LayerNorm norm1_;
        Attention attention_;
        Parameter scale1_;
        LayerNorm norm2_;
        Linear expand_;
        Linear contract_;
        Parameter scale2_;
        bool gated_;
    };

    Tensor positionsFor(int64_t rows, int64_t columns) const;

    int64_t grid_;
    Conv2d patches_;
    Parameter classToken_;
    Parameter positions_;
    std::vector<Block> blocks_;
    LayerNorm norm_;
};

}  // namespace reelsmith
