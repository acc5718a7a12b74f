#include "trainer/recipes/mae/patches.h"

#include <algorithm>
#include <cmath>

#include "trainer/config/list_values.h"
#include "trainer/weights/transfer.h"

namespace reelsmith::mae {
namespace {

std::vector<double> readColours(const Config& config, std::string_view key, double least) {
    std::vector<double> values = parseNumberList(config, key, least, 1);
    if (values.size() != 3) config.reject(key, "expected three numbers, for red, green and blue");
    return values;
}

}  // namespace

Patches::Patches(const Config& config, const VideoMaeConfig& model)
    : mean_(readColours(config, "data.mean", 0)),
      deviation_(readColours(config, "data.std", 1e-3)),
      blueFirst_(config.flag("data.bgr")),
      side_(model.patch),
      frames_(model.tubelet) {}

Tensor Patches::patchify(const Tensor& video) const {
    const Tensor grid = (blueFirst_ ? video.flip(4) : video)
                            .unflatten(3, {-1, side_})
                            .unflatten(2, {-1, side_})
                            .unflatten(1, {-1, frames_});  // [B,T,t,rows,y,columns,x,3]
    return grid.permute({0, 1, 3, 5, 7, 2, 4, 6}).reshape({video.size(0), -1, 3, frames_ * side_ * side_});
}

Tensor Patches::join(const Tensor& patches, at::IntArrayRef video) const {
    const Tensor grid =
        patches.reshape({video[0], -1, video[2] / side_, video[3] / side_, 3, frames_, side_, side_});
    const Tensor joined = grid.permute({0, 1, 5, 2, 6, 3, 7, 4}).reshape(video);
    return blueFirst_ ? joined.flip(4) : joined;
}

Tensor Patches::pick(const Tensor& patches, const Tensor& tokens) {
    const Tensor clips = at::arange(tokens.size(0), tokens.options()).unsqueeze(1);
    return patches.index({clips, tokens}).to(at::kFloat);
}

Tensor Patches::perColour(const std::vector<double>& shares, Device device) const {
    const Tensor levels = (255 * at::tensor(shares)).to(at::kFloat).unsqueeze(1);
    return toDevice(blueFirst_ ? levels.flip(0) : levels, device);
}

Tensor Patches::inputs(const Tensor& picked) const {
    return (picked - perColour(mean_, picked.device())).div_(perColour(deviation_, picked.device()));
}

// The original takes these from the normalised input, where 1e-6 is so many levels. Whole numbers have an
// exact sum, so here a flat patch gives zeros and not its magnified rounding errors.
Patches::Moments Patches::moments(const Tensor& picked) const {
    const auto pixels = static_cast<double>(picked.size(-1));
    const Tensor mean = picked.mean(-1, true);
    const Tensor deviation = at::linalg_vector_norm(picked - mean, 2, -1, true) / std::sqrt(pixels - 1);
    return {mean, deviation + 1e-6 * perColour(deviation_, picked.device())};
}

Tensor Patches::targets(const Tensor& picked) const {
    const auto [mean, deviation] = moments(picked);
    return (picked - mean).div_(deviation);
}

TokenGrid TokenGrid::of(at::IntArrayRef clip, const VideoMaeConfig& model) {
    return {clip[0] / model.tubelet, (clip[1] / model.patch) * (clip[2] / model.patch)};
}

int64_t TokenGrid::visibleCells(double maskRatio) const {
    constexpr double slack = 1e-9;  // 1 - 0.9 is a hair below a tenth
    const auto count = static_cast<int64_t>(static_cast<double>(cells) * (1 - maskRatio) + slack);
    return std::max<int64_t>(std::min(count, cells - 1), 1);
}

TokenMask sampleTubeMask(const std::vector<Seed>& seeds, TokenGrid grid, double maskRatio, Device device) {
    const int64_t kept = grid.visibleCells(maskRatio);
    std::vector<int64_t> visible;
    std::vector<int64_t> hidden;
    for (const Seed seed : seeds) {
        const Seed draws = seed / "mask";
        std::vector<bool> isVisible(grid.cells);
        for (int64_t cell = 0, wanted = kept; cell < grid.cells; ++cell) {  // every choice is as likely
            isVisible[cell] = (draws / cell).randint(grid.cells - cell) < wanted;
            wanted -= isVisible[cell] ? 1 : 0;
        }
        for (int64_t token = 0; token < grid.times * grid.cells; ++token)
            (isVisible[token % grid.cells] ? visible : hidden).push_back(token);
    }
    const auto rows = [&](const std::vector<int64_t>& tokens) {
        return toDevice(at::tensor(tokens).view({std::ssize(seeds), -1}), device);
    };
    return {rows(visible), rows(hidden)};
}

}  // namespace reelsmith::mae
