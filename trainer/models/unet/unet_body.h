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
    std::vector<bool> downAttention{true, true, true, false};  ///< for each level, in the order run
    std::vector<bool> upAttention{false, true, true, true};
    int64_t layersPerBlock = 2;
    int64_t textWidth = 1024;
    GroupNormOptions norm;

    int64_t timeWidth() const { return 4 * widths.front(); }
};

/// Changes what a diffusers config sets. The names of its blocks end in `suffix`, "2D" or "3D".
void readUNetLayout(const JsonFile& json, const std::string& suffix, UNetLayout& layout);

struct StagePlace {
    int64_t index;  ///< within its level
    int64_t in;
    int64_t out;
    bool attends;
    int64_t depth;  ///< its level's index in `widths`
    bool inMiddle = false;
};

/// A UNet from after its first convolution to its output: levels down, the middle, and levels up with their
/// skips. A Stage is made from its level's weights, a StagePlace and the config, and maps [B,F,H,W,in] to
/// [B,F,H,W,out].
template <typename Stage>
class UNetBody {
public:
    template <typename Config>
    UNetBody(const Weights& w, const Config& config)
        : down_(config.widths.size()),
          up_(config.widths.size()),
          normOut_(w / "conv_norm_out", config.widths.front(), config.norm),
          convOut_(w / "conv_out", config.widths.front(), config.outChannels, {.initMode = InitMode::Zero}) {
        const int64_t last = std::ssize(config.widths) - 1;
        int64_t width = config.widths.front();
        Shape skips{width};  // the widths that the forward pass will stack

        for (int64_t l = 0; l <= last; ++l) {
            const Weights level = (w / "down_blocks" / l).asNextLayer();
            for (int64_t j = 0; j < config.layersPerBlock; ++j) {
                const StagePlace place{j, width, config.widths[l], config.downAttention[l], l};
                down_[l].stages.emplace_back(level, place, config);
                skips.push_back(width = place.out);
            }
            if (l == last) break;
            down_[l].resample.emplace(level / "downsamplers" / 0, width, 1);
            skips.push_back(width);
        }
        const Weights middle = (w / "mid_block").asNextLayer();
        for (const int64_t j : {0, 1})
            middle_.emplace_back(middle, StagePlace{j, width, width, j == 0, last, true}, config);
        for (int64_t l = 0; l <= last; ++l) {
            const Weights level = (w / "up_blocks" / l).asNextLayer();
            for (int64_t j = 0; j <= config.layersPerBlock; ++j) {
                const StagePlace place{j, width + pop(skips), config.widths[last - l], config.upAttention[l],
                                       last - l};
                up_[l].stages.emplace_back(level, place, config);
                width = place.out;
            }
            if (l < last) up_[l].resample.emplace(level / "upsamplers" / 0, width);
        }
        (w / "conv_norm_out").asNextLayer({w / "conv_out"});
    }

    /// Each stage is given `conditions`. Any `residuals` are added to x and to the end of each level down,
    /// and so to the skips that are taken there.
    template <typename Conditions>
    Tensor operator()(Tensor x, const Conditions& conditions,
                      const std::vector<Tensor>& residuals = {}) const {
        std::vector<Tensor> skips{x};
        auto addResidual = [&, next = size_t{0}]() mutable {
            if (!residuals.empty()) skips.back() = x = x + residuals.at(next++);
        };
        addResidual();
        for (const auto& [stages, downsample] : down_) {
            for (const Stage& stage : stages) skips.push_back(x = stage(x, conditions));
            if (downsample) skips.push_back(x = (*downsample)(x));
            addResidual();
        }
        for (const Stage& stage : middle_) x = stage(x, conditions);
        for (const auto& [stages, upsample] : up_) {
            for (const Stage& stage : stages) x = stage(at::cat({x, pop(skips)}, -1), conditions);
            if (upsample) x = (*upsample)(x, skips.back().size(2), skips.back().size(3));  // odd sizes too
        }
        return convOut_(normOut_(x));
    }

private:
    template <typename T>
    static T pop(std::vector<T>& stack) {
        T top = std::move(stack.back());
        stack.pop_back();
        return top;
    }

    template <typename Resample>
    struct Level {
        std::vector<Stage> stages;
        std::optional<Resample> resample;
    };

    std::vector<Level<Downsample2D>> down_;
    std::vector<Stage> middle_;
    std::vector<Level<Upsample2D>> up_;
    GroupNormSiLU normOut_;
    Conv2d convOut_;
};

}  // namespace reelsmith
