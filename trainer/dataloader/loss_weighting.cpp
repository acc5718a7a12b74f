#include "trainer/dataloader/loss_weighting.h"

#include "trainer/dataset/scan/encoded_clip.h"
#include "trainer/weights/transfer.h"

namespace reelsmith {
namespace {

void fillWithOnes(std::vector<Sample>& samples, const std::string& name) {
    const auto first =
        std::ranges::find_if(samples, [&](const Sample& sample) { return sample.tensors.contains(name); });
    if (first == samples.end()) return;
    for (Sample& sample : samples) {
        if (!sample.tensors.contains(name)) sample.tensors[name] = at::ones_like(first->tensors.at(name));
    }
}

}  // namespace

Tensor toLatentMask(const Tensor& mask, at::IntArrayRef grid) {
    // Sums of bytes are exact, so black stays exactly 0 and white 1.
    const Tensor cells = mask.unflatten(2, {grid[2], -1}).unflatten(1, {grid[1], -1});  // [F,h,H/h,w,W/w]
    const Tensor frames = cells.sum({2, 4}, /*keepdim=*/false, at::kFloat)
                              .div_(255 * cells.size(2) * cells.size(4));  // [F,h,w]
    if (frames.size(0) == 1) return frames.expand(grid);
    return at::cat({frames.slice(0, 0, 1), frames.slice(0, 1).unflatten(0, {grid[0] - 1, -1}).mean(1)});
}

void alignLossWeighting(std::vector<Sample>& samples, Device device) {
    for (Sample& sample : samples) {
        const auto mask = sample.tensors.find(lossMaskKey);
        if (mask == sample.tensors.end()) continue;
        mask->second = toLatentMask(toDevice(mask->second, device),
                                    sample.tensors.at(latentMeanName).sizes().slice(0, 3));
    }
    fillWithOnes(samples, lossMaskKey);
    fillWithOnes(samples, lossWeightKey);
}

}  // namespace reelsmith
