#pragma once

#include "trainer/nn/layers.h"

namespace reelsmith {

/// Two 3×3 convolutions on each frame, around a shortcut, with the timestep added in between.
class ResidualBlock {
public:
    /// A `timeWidth` of 0 is a block without a timestep.
    ResidualBlock(const Weights& w, int64_t in, int64_t out, NormOptions norm, int64_t timeWidth = 0);

    /// x is [B,...,H,W,C], and `time` [B,T] has already been through SiLU.
    Tensor operator()(const Tensor& x, const Tensor& time = {}, const Pass& pass = {}) const;

private:
    Tensor compute(const Tensor& x, const Tensor& time, const Pass& pass) const;

    GroupNorm norm1_;
    Conv2d conv1_;
    std::optional<Linear> time_;
    GroupNorm norm2_;
    Dropout dropout_;
    Conv2d conv2_;
    std::optional<Conv2d> shortcut_;
};

/// Four convolutions along time, around one residual.
class TemporalConvBlock {
public:
    TemporalConvBlock(const Weights& w, int64_t width, int64_t groups);

    Tensor operator()(const Tensor& clip, const Pass& pass) const;  // [B,F,H,W,C]

private:
    Tensor compute(const Tensor& clip, const Pass& pass) const;

    struct Round {
        GroupNorm norm;
        std::optional<Dropout> dropout;
        FrameConv conv;
    };
    std::vector<Round> rounds_;
};

/// Halves height and width. A `padding` of 0 pads only the right and the bottom.
class Downsample {
public:
    Downsample(const Weights& w, int64_t width, int64_t padding);

    Tensor operator()(const Tensor& x) const;  // [...,H,W,C]

private:
    Conv2d conv_;
    bool padsOneSide_;
};

/// Nearest-neighbour enlargement, then a convolution.
class Upsample {
public:
    Upsample(const Weights& w, int64_t width) : conv_(w / "conv", width, width) {}

    Tensor operator()(const Tensor& x, int64_t height, int64_t width) const;  // [...,H,W,C]

private:
    Conv2d conv_;
};

/// [N] -> [N,width] in fp32: cosines, then sines, with periods from 2π to about 2π × 10,000.
Tensor timestepCode(const Tensor& timesteps, int64_t width);

/// A sinusoidal code of the timestep through two linear layers.
class TimeEmbedding {
public:
    TimeEmbedding(const Weights& w, int64_t codeWidth, int64_t width, Start start = Start::Random);

    Tensor operator()(const Tensor& timesteps) const;  // [B] -> [B,width]
    Tensor fromCode(const Tensor& code) const;         // [B,codeWidth] -> [B,width]

private:
    int64_t codeWidth_;
    Linear first_;
    Linear second_;
};

}  // namespace reelsmith
