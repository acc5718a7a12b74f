#pragma once

#include "trainer/base/json.h"
#include "trainer/nn/embeddings.h"
#include "trainer/nn/resnet.h"

namespace reelsmith {

/// What the UNets that descend from Stable Diffusion's have in common.
struct UNetLayout {
    int64_t inChannels = 4;
    int64_t outChannels = 4;
    Shape widths{320, 640, 1280, 1280};
    std::vector<bool> downAttention{true, true, true, false};  ///< for each block, in the order run
    std::vector<bool> upAttention{false, true, true, true};
    int64_t layersPerBlock = 2;
    int64_t textWidth = 1024;
    GroupNormOptions norm;

    int64_t timeWidth() const { return 4 * widths.front(); }
};

/// Changes what a diffusers config sets. The names of its blocks end in `suffix`, "2D" or "3D".
void readUNetLayout(const JsonFile& json, const std::string& suffix, UNetLayout& layout);

struct LayerPosition {
    int64_t index;  ///< within its block
    int64_t in;
    int64_t out;
    bool hasAttention;
    int64_t level;  ///< its block's index in `widths`
    bool inMidBlock = false;
};

/// A UNet from after its first convolution to its output: down blocks, the mid block, and up blocks with
/// their skip connections. A UNetLayer is made from its block's weights, a LayerPosition and the config, and
/// maps [B,F,H,W,in] to [B,F,H,W,out].
template <typename UNetLayer>
class UNetBody {
public:
    template <typename Config>
    UNetBody(const Weights& w, const Config& config)
        : downBlocks_(config.widths.size()),
          upBlocks_(config.widths.size()),
          convNormOut_(w / "conv_norm_out", config.widths.front(), config.norm),
          convOut_(w / "conv_out", config.widths.front(), config.outChannels, {.initMode = InitMode::Zero}) {
        const int64_t last = std::ssize(config.widths) - 1;
        int64_t width = config.widths.front();
        Shape skips{width};  // the widths that the forward pass will stack

        for (int64_t l = 0; l <= last; ++l) {
            const Weights block = (w / "down_blocks" / l).asNextLayer();
            for (int64_t j = 0; j < config.layersPerBlock; ++j) {
                const LayerPosition position{j, width, config.widths[l], config.downAttention[l], l};
                downBlocks_[l].layers.emplace_back(block, position, config);
                skips.push_back(width = position.out);
            }
            if (l == last) break;
            downBlocks_[l].sampler.emplace(block / "downsamplers" / 0, width, 1);
            skips.push_back(width);
        }
        const Weights midBlock = (w / "mid_block").asNextLayer();
        for (const int64_t j : {0, 1})
            midBlock_.emplace_back(midBlock, LayerPosition{j, width, width, j == 0, last, true}, config);
        for (int64_t l = 0; l <= last; ++l) {
            const Weights block = (w / "up_blocks" / l).asNextLayer();
            for (int64_t j = 0; j <= config.layersPerBlock; ++j) {
                const LayerPosition position{j, width + pop(skips), config.widths[last - l],
                                             config.upAttention[l], last - l};
                upBlocks_[l].layers.emplace_back(block, position, config);
                width = position.out;
            }
            if (l < last) upBlocks_[l].sampler.emplace(block / "upsamplers" / 0, width);
        }
        (w / "conv_norm_out").asNextLayer({w / "conv_out"});
    }

    /// Each layer is given `inputs`. Any `residuals` are added to x and to the end of each down block,
    /// and so to the skips that are taken there.
    template <typename LayerInputs>
    Tensor operator()(Tensor x, const LayerInputs& inputs, const std::vector<Tensor>& residuals = {}) const {
        std::vector<Tensor> skips{x};
        auto addResidual = [&, next = size_t{0}]() mutable {
            if (!residuals.empty()) skips.back() = x = x + residuals.at(next++);
        };
        addResidual();
        for (const auto& [layers, downsample] : downBlocks_) {
            for (const UNetLayer& layer : layers) skips.push_back(x = layer(x, inputs));
            if (downsample) skips.push_back(x = (*downsample)(x));
            addResidual();
        }
        for (const UNetLayer& layer : midBlock_) x = layer(x, inputs);
        for (const auto& [layers, upsample] : upBlocks_) {
            for (const UNetLayer& layer : layers) x = layer(at::cat({x, pop(skips)}, -1), inputs);
            if (upsample) x = (*upsample)(x, skips.back().size(2), skips.back().size(3));  // odd sizes too
        }
        return convOut_(convNormOut_(x));
    }

private:
    template <typename T>
    static T pop(std::vector<T>& stack) {
        T top = std::move(stack.back());
        stack.pop_back();
        return top;
    }

    template <typename Sampler>
    struct Block {
        std::vector<UNetLayer> layers;
        std::optional<Sampler> sampler;
    };

    std::vector<Block<Downsample2D>> downBlocks_;
    std::vector<UNetLayer> midBlock_;
    std::vector<Block<Upsample2D>> upBlocks_;
    GroupNormSiLU convNormOut_;
    Conv2d convOut_;
};

}  // namespace reelsmith
