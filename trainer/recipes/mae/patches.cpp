#include "trainer/recipes/mae/patches.h"

#include "trainer/config/values/list_values.h"
#include "trainer/weights/transfer.h"

namespace reelsmith::mae {
namespace {

std::vector<double> readRgb(const Config& config, std::string_view key, double min) {
    std::vector<double> values = parseNumberList(config, key, min, 1);
    if (values.size() != 3) config.reject(key, "expected three numbers, for red, green and blue");
    return values;
}

/// [B,1], to index with `tokens` [B,K].
Tensor batchIndices(const Tensor& tokens) {
    return at::arange(tokens.size(0), tokens.options()).unsqueeze(1);
}

}  // namespace

PixelOptions PixelOptions::from(const Config& config) {
    return {.imageMean = readRgb(config, "data.mean", 0),
            .imageStd = readRgb(config, "data.std", 1e-3),
            .isBgr = config.flag("data.bgr")};
}

Patches::Patches(PixelOptions options, const VideoMaeConfig& model)
    : options_(std::move(options)), patchSize_(model.patch), tubeletSize_(model.tubelet) {}

Tensor Patches::patchify(const Tensor& video) const {
    const Tensor grid = (options_.isBgr ? video.flip(4) : video)
                            .unflatten(3, {-1, patchSize_})
                            .unflatten(2, {-1, patchSize_})
                            .unflatten(1, {-1, tubeletSize_});  // [B,T,t,rows,y,columns,x,3]
    return grid.permute({0, 1, 3, 5, 7, 2, 4, 6})
        .reshape({video.size(0), -1, 3, tubeletSize_ * patchSize_ * patchSize_});
}

Tensor Patches::unpatchify(const Tensor& patches, at::IntArrayRef videoShape) const {
    const Tensor grid =
        patches.reshape({videoShape[0], -1, videoShape[2] / patchSize_, videoShape[3] / patchSize_, 3,
                         tubeletSize_, patchSize_, patchSize_});
    const Tensor video = grid.permute({0, 1, 5, 2, 6, 3, 7, 4}).reshape(videoShape);
    return options_.isBgr ? video.flip(4) : video;
}

Tensor Patches::gather(const Tensor& patches, const Tensor& tokens) {
    return patches.index({batchIndices(tokens), tokens});
}

Tensor Patches::scatter(const Tensor& patches, const Tensor& tokens, const Tensor& values) {
    return patches.index_put({batchIndices(tokens), tokens},
                             values.nan_to_num().round().clamp(0, 255).to(patches.options()));
}

Tensor Patches::perChannel(const std::vector<double>& values, Device device) const {
    const Tensor scaled = (255 * at::tensor(values)).to(at::kFloat).unsqueeze(1);
    return toDevice(options_.isBgr ? scaled.flip(0) : scaled, device);
}

Tensor Patches::inputs(const Tensor& gathered) const {
    return (gathered - perChannel(options_.imageMean, gathered.device()))
        .div_(perChannel(options_.imageStd, gathered.device()));
}

// The original takes the statistics from the normalised input, so its 1e-6 is scaled by the dataset's
// standard deviation.
Tensor Patches::eps(Device device) const {
    return 1e-6 * perChannel(options_.imageStd, device);
}

}  // namespace reelsmith::mae
