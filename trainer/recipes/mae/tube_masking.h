#pragma once

#include "trainer/models/videomae/video_mae.h"

namespace reelsmith::mae {

/// How many tokens a clip has along time, and in one frame.
struct TokenGrid {
    int64_t timeSteps = 0;
    int64_t patchesPerFrame = 0;

    /// For clips of [F,H,W].
    static TokenGrid of(at::IntArrayRef clip, const VideoMaeConfig& model);

    int64_t size() const { return timeSteps * patchesPerFrame; }
    /// Rounded down, but so that at least one patch is visible and one is masked.
    int64_t visiblePerFrame(double maskRatio) const;
};

/// For each seed, random patches that are visible in every frame. Both lists of tokens ascend.
TokenMask sampleTubeMask(const std::vector<Seed>& seeds, TokenGrid grid, double maskRatio, Device device);

}  // namespace reelsmith::mae
