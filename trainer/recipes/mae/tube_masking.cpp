#include "trainer/recipes/mae/tube_masking.h"

#include <algorithm>

#include "trainer/weights/transfer.h"

namespace reelsmith::mae {

TokenGrid TokenGrid::of(at::IntArrayRef clip, const VideoMaeConfig& model) {
    return {clip[0] / model.tubelet, (clip[1] / model.patch) * (clip[2] / model.patch)};
}

int64_t TokenGrid::visiblePerFrame(double maskRatio) const {
    constexpr double epsilon = 1e-9;  // 1 - 0.9 rounds to just below 0.1
    const auto count = static_cast<int64_t>(static_cast<double>(patchesPerFrame) * (1 - maskRatio) + epsilon);
    return std::max<int64_t>(std::min(count, patchesPerFrame - 1), 1);
}

TokenMask sampleTubeMask(const std::vector<Seed>& seeds, TokenGrid grid, double maskRatio, Device device) {
    const int64_t patches = grid.patchesPerFrame;
    std::vector<int64_t> visible;
    std::vector<int64_t> masked;
    for (const Seed seed : seeds) {
        const Seed maskSeed = seed / "mask";
        std::vector<bool> isVisible(patches);
        // Selection sampling: every subset is equally likely.
        for (int64_t i = 0, remaining = grid.visiblePerFrame(maskRatio); i < patches; ++i) {
            isVisible[i] = (maskSeed / i).randint(patches - i) < remaining;
            remaining -= isVisible[i] ? 1 : 0;
        }
        for (int64_t token = 0; token < grid.size(); ++token)
            (isVisible[token % patches] ? visible : masked).push_back(token);
    }
    const auto toBatch = [&](const std::vector<int64_t>& tokens) {
        return toDevice(at::tensor(tokens).view({std::ssize(seeds), -1}), device);
    };
    return {toBatch(visible), toBatch(masked)};
}

}  // namespace reelsmith::mae
