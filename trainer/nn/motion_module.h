#pragma once

#include "trainer/nn/attention.h"
#include "trainer/nn/embeddings.h"

namespace reelsmith {

struct MotionOptions {
    int64_t heads = 8;
    int64_t blocks = 1;      ///< transformer blocks in a module, each with two attentions
    int64_t positions = 32;  ///< rows in each positional encoding, and so the most frames
};

/// Attention along time at each pixel, with the keys of AnimateDiff. A new one is the identity. A stored
/// positional encoding is resized to fit, and never trains.
class MotionModule {
public:
    MotionModule(const Weights& module, int64_t width, int64_t groups, const MotionOptions& options);

    Tensor operator()(const Tensor& clip) const;  // [B,F,H,W,C]

private:
    class TemporalTransformerBlock {
    public:
        TemporalTransformerBlock(const Weights& w, int64_t width, const MotionOptions& options);
        Tensor operator()(const Tensor& tokens) const;

    private:
        struct AttentionBlock {
            LayerNorm norm;
            Parameter pe;  // [1,positions,C]
            Attention attention;
        };
        std::vector<AttentionBlock> attentionBlocks_;
        LayerNorm ffNorm_;
        FeedForward ff_;
    };

    Deferred<GroupNorm> norm_;
    Linear projIn_;
    std::vector<TemporalTransformerBlock> transformerBlocks_;
    Linear projOut_;
};

}  // namespace reelsmith
