#pragma once

#include "trainer/base/files.h"
#include "trainer/nn/attention.h"
#include "trainer/nn/conv_blocks.h"

namespace reelsmith {

/// The defaults are the published ModelScope model.
struct UNet3dConfig {
    int64_t inChannels = 4;
    int64_t outChannels = 4;
    Shape widths{320, 640, 1280, 1280};
    std::vector<bool> downAttention{true, true, true, false};  ///< for each level, in the order run
    std::vector<bool> upAttention{false, true, true, true};
    int64_t stagesPerLevel = 2;
    int64_t headSize = 64;
    int64_t textWidth = 1024;
    NormOptions norm;

    static UNet3dConfig read(const fs::path& folder);
};

/// ModelScope's text-to-video denoiser, with the keys of diffusers' UNet3DConditionModel.
class UNet3d {
public:
    UNet3d(const Weights& w, const UNet3dConfig& config);

    /// latents [B,F,H,W,C], timesteps [B], text [B,T,D] -> [B,F,H,W,C]
    Tensor operator()(const Tensor& latents, const Tensor& timesteps, const Tensor& text,
                      const Pass& pass = {}) const;

private:
    struct Conditions {
        Tensor time;
        Tensor text;
        const Pass* pass;
    };

    /// Convolution in space and in time, then, where the level has it, attention in space and in time.
    class Stage {
    public:
        Stage(const Weights& level, int64_t index, int64_t in, int64_t out, bool attends,
              const UNet3dConfig& config);
        Tensor operator()(Tensor x, const Conditions& conditions) const;

    private:
        ResidualBlock residual_;
        TemporalConvBlock temporalConv_;
        std::optional<std::pair<ClipTransformer, ClipTransformer>> transformers_;
    };

    template <typename Resample>
    struct Level {
        std::vector<Stage> stages;
        std::optional<Resample> resample;
    };

    TimeEmbedding time_;
    Conv2d convIn_;
    ClipTransformer transformerIn_;
    std::vector<Level<Downsample>> down_;
    std::vector<Stage> middle_;
    std::vector<Level<Upsample>> up_;
    GroupNorm normOut_;
    Conv2d convOut_;
};

}  // namespace reelsmith
