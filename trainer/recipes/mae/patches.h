#pragma once

#include "trainer/config/config.h"
#include "trainer/models/videomae/video_mae.h"

namespace reelsmith::mae {

/// Cuts clips into the model's patches, and turns those into its inputs and targets. All of it runs on the
/// clips' device, and only the patches that are asked for become floats.
class Patches {
public:
    /// Reads `data.mean`, `data.std` and `data.bgr`. Throws ConfigError.
    Patches(const Config& config, const VideoMaeConfig& model);

    /// Bytes [B,F,H,W,3] -> bytes [B,N,3,pixels]
    Tensor patchify(const Tensor& video) const;
    /// Back to a tensor of the shape `video`.
    Tensor join(const Tensor& patches, at::IntArrayRef video) const;
    /// The `tokens` [B,K] of each clip, as floats from 0 to 255.
    static Tensor pick(const Tensor& patches, const Tensor& tokens);

    Tensor inputs(const Tensor& picked) const;

    /// Of each colour of each patch: [B,K,3,1].
    struct Moments {
        Tensor mean;
        Tensor deviation;
    };
    Moments moments(const Tensor& picked) const;
    Tensor targets(const Tensor& picked) const;

    // In the order red, green, blue.
    const std::vector<double>& mean() const { return mean_; }
    const std::vector<double>& deviation() const { return deviation_; }

private:
    /// [3,1], in levels of a byte.
    Tensor perColour(const std::vector<double>& shares, Device device) const;

    std::vector<double> mean_;
    std::vector<double> deviation_;
    bool blueFirst_;
    int64_t side_;
    int64_t frames_;
};

/// How many tokens a clip has along time, and in one frame.
struct TokenGrid {
    int64_t times = 0;
    int64_t cells = 0;

    /// For clips of [F,H,W].
    static TokenGrid of(at::IntArrayRef clip, const VideoMaeConfig& model);
    /// Rounded down, but so that neither these nor the hidden ones are none.
    int64_t visibleCells(double maskRatio) const;
};

/// For each seed, a random choice of cells that stays visible at all times. Both lists ascend.
TokenMask sampleTubeMask(const std::vector<Seed>& seeds, TokenGrid grid, double maskRatio, Device device);

}  // namespace reelsmith::mae
