#pragma once

#include <optional>

#include "trainer/models/videomae/spec/video_mae_config.h"
#include "trainer/nn/attention.h"

namespace reelsmith {

/// Token numbers, which count by time, row and column. Every token is in one of the two.
struct TokenMask {
    Tensor visible;  ///< [B,V]
    Tensor hidden;   ///< [B,M]
};

/// A masked video autoencoder, with the keys of transformers' VideoMAEForPreTraining.
class VideoMaeForPreTraining {
public:
    VideoMaeForPreTraining(const Weights& root, const VideoMaeConfig& config);

    /// The `patches` [B,V,3,pixels] of the visible tokens -> a guess at those of the hidden ones,
    /// [B,M,3,pixels]. `pass.dropout` is the drop-path rate of each stack's last block.
    Tensor operator()(const Tensor& patches, const TokenMask& mask, const DropoutArgs& pass = {}) const;

private:
    class Block {
    public:
        Block(const Weights& w, const VideoMaeConfig::Stack& stack, double eps, int64_t index);

        /// [B,L,C] -> [B,L-first,C]: the tokens before `first` are only attended to.
        Tensor operator()(const Tensor& x, const DropoutArgs& pass, int64_t first = 0) const;

    private:
        /// [B,1,1]: zero for the clips that skip a branch. Undefined if none can.
        Tensor branchScales(const DropoutArgs& pass, std::string_view branch, Device device) const;

        LayerNorm norm1_;
        Attention attention_;
        LayerNorm norm2_;
        Linear expand_;
        Linear contract_;
        double dropShare_;
        std::string name_;
    };

    /// Sines and cosines of token numbers. Not a parameter, since its length follows the clips.
    class Positions {
    public:
        explicit Positions(int64_t width) : width_(width) {}

        /// [B,K] numbers below `count` -> [B,K,width]
        Tensor operator()(const Tensor& tokens, int64_t count) const;

    private:
        int64_t width_;
        mutable Tensor table_;
    };

    static std::vector<Block> makeBlocks(const Weights& w, const VideoMaeConfig::Stack& stack, double eps);

    Parameter patchWeight_;
    Parameter patchBias_;
    std::vector<Block> encoder_;
    std::optional<LayerNorm> encoderNorm_;
    Linear bridge_;
    Parameter maskToken_;
    std::vector<Block> decoder_;
    LayerNorm decoderNorm_;
    Linear head_;
    Positions encoderPositions_;
    Positions decoderPositions_;
};

}  // namespace reelsmith
