#pragma once

#include "trainer/models/vision/resampler.h"

namespace reelsmith {

/// Condenses a clip's feature maps 16 times in space and 16 times in time, for a Resampler to read.
class TemporalProjection {
public:
    /// Each token is this many features along a side, and this many times as wide.
    static constexpr int64_t patch = 4;

    TemporalProjection(const Weights& w, int64_t channels, int64_t headSize);

    Tensor operator()(const Tensor& features) const;  // [B,F,H,W,channels] -> [B,L,patch*channels]

private:
    /// Attention along time, an MLP, and the mean of every four frames.
    struct Stage {
        Stage(const Weights& w, int number, int64_t width, int64_t size);
        Tensor operator()(Tensor x) const;

        LayerNorm normTemp;
        Linear toQ;
        Linear toK;
        Linear toV;
        Linear toOut;
        LayerNorm norm;
        PreNormFeedForward ff;
        int64_t headSize;
    };

    Conv2d patchEmbed_;
    Stage stage1_;
    Stage stage2_;
};

}  // namespace reelsmith
