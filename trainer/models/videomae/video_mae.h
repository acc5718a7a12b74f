#pragma once

#include <optional>

#include "trainer/models/videomae/spec/video_mae_config.h"
#include "trainer/nn/attention.h"

namespace reelsmith {

/// Token indices, which count by time, row and column. Every token is in one of the two.
struct TokenMask {
    Tensor visible;  ///< [B,V]
    Tensor hidden;   ///< [B,M]
};

/// A masked video autoencoder, with the keys of transformers' VideoMAEForPreTraining.
class VideoMaeForPreTraining {
public:
    VideoMaeForPreTraining(const Weights& root, const VideoMaeConfig& config);

    /// The `patches` [B,V,3,pixels] of the visible tokens -> the prediction of those of the hidden ones,
    /// [B,M,3,pixels]. `dropPath.dropout` is the drop-path rate of each stack's last layer.
    Tensor operator()(const Tensor& patches, const TokenMask& mask, const DropoutArgs& dropPath = {}) const;

private:
    class Layer {
    public:
        Layer(const Weights& w, const VideoMaeConfig::Stack& stack, double eps, int64_t index);

        /// [B,L,C] -> [B,L-first,C]: the tokens before `first` are only attended to.
        Tensor operator()(const Tensor& x, const DropoutArgs& dropPath, int64_t first = 0) const;

    private:
        /// [B,1,1]: zero for the clips that skip a branch. Undefined if none can.
        Tensor dropPathScales(const DropoutArgs& dropPath, std::string_view branch, Device device) const;

        LayerNorm layernormBefore_;
        Attention attention_;
        LayerNorm layernormAfter_;
        Linear intermediateDense_;
        Linear outputDense_;
        double dropPathRatio_;
        std::string name_;
    };

    /// Sines and cosines of token indices. Not a parameter, since its length follows the clips.
    class SinusoidTable {
    public:
        explicit SinusoidTable(int64_t width) : width_(width) {}

        /// [B,K] indices below `count` -> [B,K,width], in the dtype of the residual stream
        Tensor operator()(const Tensor& tokens, int64_t count) const;

    private:
        int64_t width_;
        mutable Tensor table_;
    };

    static std::vector<Layer> makeLayers(const Weights& w, const VideoMaeConfig::Stack& stack, double eps);

    Parameter projectionWeight_;
    Parameter projectionBias_;
    std::vector<Layer> encoderLayers_;
    std::optional<LayerNorm> layernorm_;
    Linear encoderToDecoder_;
    Parameter maskToken_;
    std::vector<Layer> decoderLayers_;
    LayerNorm decoderNorm_;
    Linear decoderHead_;
    SinusoidTable encoderPositions_;
    SinusoidTable decoderPositions_;
};

}  // namespace reelsmith
