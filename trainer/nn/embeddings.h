#pragma once

#include "trainer/nn/layers.h"

namespace reelsmith {

/// [N] -> [N,width] in fp32: cosines, then sines, with periods from 2π to about 2π × 10,000.
Tensor getTimestepEmbedding(const Tensor& timesteps, int64_t width);

/// diffusers' Timesteps and TimestepEmbedding together: the sinusoids through two linear layers.
class TimestepEmbedding {
public:
    TimestepEmbedding(const Weights& w, int64_t inChannels, int64_t width,
                      InitMode initMode = InitMode::Random);

    Tensor operator()(const Tensor& timesteps) const;  // [B] -> [B,width]
    Tensor project(const Tensor& sinusoids) const;     // [B,inChannels] -> [B,width]

private:
    int64_t inChannels_;
    Linear linear1_;
    Linear linear2_;
};

/// [1,positions,width]: sines in the even channels and cosines in the odd ones.
Tensor sinusoidalPositions(int64_t positions, int64_t width);

/// A table [1,L,C] with another number of rows: interpolated bicubically to more, or cut to fewer.
Tensor resizePositions(const Tensor& table, int64_t positions);

}  // namespace reelsmith
