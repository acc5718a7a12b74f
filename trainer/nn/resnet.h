#pragma once

#include "trainer/nn/layers.h"

namespace reelsmith {

/// Two 3×3 convolutions on each frame, around a shortcut, with the timestep added in between.
class ResnetBlock2D {
public:
    /// A `timeWidth` of 0 is a block without a timestep.
    ResnetBlock2D(const Weights& w, int64_t in, int64_t out, GroupNormOptions norm, int64_t timeWidth = 0);

    /// x is [B,...,H,W,C], and `time` [B,T] has already been through SiLU.
    Tensor operator()(const Tensor& x, const Tensor& time = {}, const DropoutArgs& pass = {}) const;

private:
    Tensor compute(const Tensor& x, const Tensor& time, const DropoutArgs& pass) const;

    GroupNorm norm1_;
    Conv2d conv1_;
    std::optional<Linear> time_;
    GroupNorm norm2_;
    Dropout dropout_;
    Conv2d conv2_;
    std::optional<Conv2d> shortcut_;
};

/// Four convolutions along time, around one residual.
class TemporalConvLayer {
public:
    TemporalConvLayer(const Weights& w, int64_t width, int64_t groups);

    Tensor operator()(const Tensor& clip, const DropoutArgs& pass) const;  // [B,F,H,W,C]

private:
    Tensor compute(const Tensor& clip, const DropoutArgs& pass) const;

    struct Round {
        GroupNorm norm;
        std::optional<Dropout> dropout;
        TemporalConv conv;
    };
    std::vector<Round> rounds_;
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

/// Nearest-neighbour enlargement, then a convolution.
class Upsample2D {
public:
    Upsample2D(const Weights& w, int64_t width) : conv_(w / "conv", width, width) {}

    Tensor operator()(const Tensor& x, int64_t height, int64_t width) const;  // [...,H,W,C]

private:
    Conv2d conv_;
};

/// [N] -> [N,width] in fp32: cosines, then sines, with periods from 2π to about 2π × 10,000.
Tensor getTimestepEmbedding(const Tensor& timesteps, int64_t width);

/// A sinusoidal code of the timestep through two linear layers.
class TimestepEmbedding {
public:
    TimestepEmbedding(const Weights& w, int64_t codeWidth, int64_t width, InitMode start = InitMode::Random);

    Tensor operator()(const Tensor& timesteps) const;  // [B] -> [B,width]
    Tensor project(const Tensor& code) const;          // [B,codeWidth] -> [B,width]

private:
    int64_t codeWidth_;
    Linear first_;
    Linear second_;
};

}  // namespace reelsmith
