#pragma once

#include "trainer/nn/attention.h"

namespace reelsmith {

struct MotionOptions {
    int64_t heads = 8;
    int64_t blocks = 1;      ///< transformer blocks in a module, each with two attentions
    int64_t positions = 32;  ///< rows in each table of positions, and so the most frames
};

/// [1,positions,width]: sines in the even channels and cosines in the odd ones.
Tensor sinusoidalPositions(int64_t positions, int64_t width);

/// A table [1,L,C] with another number of rows: stretched bicubically to more, or cut to fewer.
Tensor resizePositions(const Tensor& table, int64_t positions);

/// Attention along time at each pixel, with the keys of AnimateDiff. A new one is the identity. A stored
/// table of positions is resized to fit, and never trains.
class MotionModule {
public:
    MotionModule(const Weights& module, int64_t width, int64_t groups, const MotionOptions& options);

    Tensor operator()(const Tensor& clip) const;  // [B,F,H,W,C]

private:
    class Block {
    public:
        Block(const Weights& w, int64_t width, const MotionOptions& options);
        Tensor operator()(Tensor x) const;

    private:
        struct Round {
            LayerNorm norm;
            Parameter positions;
            Attention attention;
        };
        std::vector<Round> rounds_;
        LayerNorm norm_;
        FeedForward feedForward_;
    };

    GroupNorm norm_;
    Linear projectIn_;
    std::vector<Block> blocks_;
    Linear projectOut_;
};

}  // namespace reelsmith
