#pragma once

#include "trainer/nn/layers.h"

namespace reelsmith {

/// Two 3×3 convolutions on each frame, around a shortcut, with the timestep's embedding added in between.
class ResnetBlock2D {
public:
    /// With 0 `tembChannels` the block takes no timestep.
    ResnetBlock2D(const Weights& w, int64_t in, int64_t out, GroupNormOptions norm, int64_t tembChannels = 0);

    /// x is [B,...,H,W,C], and `temb` [B,T] has already been through SiLU.
    Tensor operator()(const Tensor& x, const Tensor& temb = {}, const DropoutArgs& dropout = {}) const;

private:
    Tensor forward(const Tensor& x, const Tensor& temb, const DropoutArgs& dropout) const;

    Deferred<GroupNormSiLU> norm1_;
    Conv2d conv1_;
    std::optional<Linear> timeEmbProj_;
    Deferred<GroupNormSiLU> norm2_;
    Conv2d conv2_;
    std::optional<Conv2d> convShortcut_;
};

/// Four convolutions along time, around one residual.
class TemporalConvLayer {
public:
    TemporalConvLayer(const Weights& w, int64_t width, int64_t groups);

    Tensor operator()(const Tensor& clip, const DropoutArgs& dropout) const;  // [B,F,H,W,C]

private:
    struct NormConv {
        Deferred<GroupNormSiLU> norm;
        TemporalConv conv;
    };
    std::vector<NormConv> convs_;  // conv1 to conv4
};

/// Halves height and width. A `padding` of 0 pads only the right and the bottom.
class Downsample2D {
public:
    Downsample2D(const Weights& w, int64_t width, int64_t padding);

    Tensor operator()(const Tensor& x) const;  // [...,H,W,C]

private:
    Conv2d conv_;
    bool padsOneSide_;
};

/// Nearest-neighbour interpolation, then a convolution.
class Upsample2D {
public:
    Upsample2D(const Weights& w, int64_t width) : conv_(w / "conv", width, width) {}

    Tensor operator()(const Tensor& x, int64_t height, int64_t width) const;  // [...,H,W,C]

private:
    Conv2d conv_;
};

}  // namespace reelsmith
