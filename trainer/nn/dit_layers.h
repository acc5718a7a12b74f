#pragma once

// What diffusion transformers over video share. Latents are [B,F,H,W,C], and a patch is 2×2 of one frame.

#include "trainer/nn/checkpoint.h"
#include "trainer/nn/layers.h"

namespace reelsmith {

inline constexpr int64_t patchSide = 2;

/// In the precision of autocast, which would else make and keep a copy of `x` for each product that takes it.
Tensor narrowed(const Tensor& x);

template <typename Block, typename Sizes>
std::vector<Block> makeBlocks(const Weights& w, int64_t count, const Sizes& sizes) {
    std::vector<Block> blocks;
    blocks.reserve(count);
    for (int64_t i = 0; i < count; ++i) {
        (w / i).markBlock();
        blocks.emplace_back((w / i).asNextLayer(), sizes);
    }
    return blocks;
}

class PatchEmbedding {
public:
    PatchEmbedding(const Weights& w, int64_t channels, int64_t width);

    Tensor operator()(const Tensor& latents) const;  // [B,F,H,W,C] -> [B,F,H/2,W/2,width] in fp32

private:
    Parameter weight_;
    Parameter bias_;
};

/// The last layer: a modulated norm, and from each token its patch.
class PatchHead {
public:
    /// `tableShape` is how the shift and scale [2,width] are stored.
    PatchHead(const Weights& root, int64_t width, int64_t channels, Shape tableShape);

    /// tokens [B,F,h,w,width], time [B,width] -> [B,F,2h,2w,C] in fp32
    Tensor operator()(const Tensor& tokens, const Tensor& time) const;

private:
    Parameter table_;
    Linear out_;
};

/// Two linear layers around a GELU, from a text encoder's width to the transformer's.
class TextProjection {
public:
    TextProjection(const Weights& w, int64_t in, int64_t width);

    Tensor operator()(const Tensor& text) const;  // [S,B,T,in] -> [S,B,T,width]

private:
    Linear first_;
    Linear second_;
};

/// A shift, a scale and a gate for each of a block's two branches: a table, plus what the timestep gives.
class Modulation {
public:
    /// table [...,6,D], time [B,6D]
    Modulation(const Tensor& table, const Tensor& time);

    enum Branch : uint8_t { Attention = 0, FeedForward = 3 };
    /// What a branch takes of x [B,F,h,w,D].
    Tensor into(Branch branch, const Tensor& x) const;
    /// x with the branch's `result` added.
    Tensor outOf(Branch branch, const Tensor& x, const Tensor& result) const;

private:
    Tensors rows_;
};

/// Rotary positions over frame, row and column, as unit complex numbers [F*h*w,1,headSize/2].
Tensor rotaryTurns(int64_t firstFrame, at::IntArrayRef grid, int64_t headSize, Device device);
/// Turns neighbouring pairs of x [B,L,heads,headSize], in fp32.
Tensor rotated(const Tensor& x, const Tensor& turns);

/// The projections of an attention whose queries and keys are normalised across heads, with diffusers' names.
class NormedAttention {
public:
    struct Options {
        int64_t width;
        int64_t headSize;
        bool qkvBias;
        double eps;
    };
    NormedAttention(const Weights& w, const Options& options);

    // [B,...,width] -> [B,L,heads,headSize]
    Tensor queries(const Tensor& x) const { return heads(queryNorm_(query_(x))); }
    Tensor keys(const Tensor& x) const { return heads(keyNorm_(key_(x))); }
    Tensor values(const Tensor& x) const { return heads(value_(x)); }
    /// And back, to the shape of `like`.
    Tensor out(const Tensor& mixed, const Tensor& like) const { return out_(mixed.reshape_as(like)); }

    /// Of x [B,F,h,w,width] to `text` [S,B,T,width], where `mask` [S,B,T] is true or undefined. With S = 2,
    /// frames from `switchFrame` on attend to the second.
    Tensor toText(const Tensor& x, const Tensor& text, const Tensor& mask, int64_t switchFrame) const;

private:
    Tensor heads(const Tensor& x) const { return x.flatten(1, -2).unflatten(2, {-1, headSize_}); }

    Linear query_;
    Linear key_;
    Linear value_;
    Linear out_;
    RMSNorm queryNorm_;
    RMSNorm keyNorm_;
    int64_t headSize_;
};

}  // namespace reelsmith
