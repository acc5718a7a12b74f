#pragma once

#include <optional>

#include "trainer/nn/attention.h"

namespace reelsmith {

struct VideoMaeConfig {
    struct Stack {
        int64_t width = 0;
        int64_t depth = 0;
        int64_t heads = 0;
        int64_t mlpWidth = 4 * width;
    };

    Stack encoder;
    Stack decoder;
    int64_t patch = 16;
    int64_t tubelet = 2;  ///< frames in a patch
    double eps = 1e-6;
    double lastEps = 1e-6;  ///< of the decoder's final norm
    bool encoderNorm = true;

    /// "small", "base", "large", "huge" or "giant", as V-SWIFT builds them.
    static VideoMaeConfig named(std::string_view size);

    /// Of one colour.
    int64_t patchPixels() const { return tubelet * patch * patch; }
    /// In the matrix products of one clip's forward pass, as VideoMaeForPreTraining computes it.
    double multiplyAdds(int64_t visible, int64_t hidden) const;
};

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
