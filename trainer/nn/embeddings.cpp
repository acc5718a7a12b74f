#include "trainer/nn/embeddings.h"

#include <cmath>

namespace reelsmith {

Tensor getTimestepEmbedding(const Tensor& timesteps, int64_t width) {
    const int64_t half = width / 2;
    const Tensor index = at::arange(half, at::dtype(at::kFloat).device(timesteps.device()));
    const Tensor angles = timesteps.to(at::kFloat).unsqueeze(1) * at::exp(index * -std::log(10000.0) / half);
    return at::cat({angles.cos(), angles.sin()}, 1);
}

TimestepEmbedding::TimestepEmbedding(const Weights& w, int64_t inChannels, int64_t width, InitMode initMode)
    : inChannels_(inChannels),
      linear1_(w / "linear_1", inChannels, width),
      linear2_(w / "linear_2", width, width, {.initMode = initMode}) {}

Tensor TimestepEmbedding::operator()(const Tensor& timesteps) const {
    return project(getTimestepEmbedding(timesteps, inChannels_));
}

Tensor TimestepEmbedding::project(const Tensor& sinusoids) const {
    return linear2_(at::silu(linear1_(sinusoids)));
}

Tensor sinusoidalPositions(int64_t positions, int64_t width) {
    const Tensor frequencies = at::exp(at::arange(0, width, 2, at::kDouble) * -std::log(10000.0) / width);
    const Tensor angles = at::arange(positions, at::kDouble).unsqueeze(1) * frequencies;
    return at::stack({angles.sin(), angles.cos()}, 2)
        .flatten(1)
        .narrow(1, 0, width)
        .unsqueeze(0)
        .to(at::kFloat);
}

Tensor resizePositions(const Tensor& table, int64_t positions) {
    if (positions <= table.size(1)) return table.narrow(1, 0, positions);
    return at::upsample_bicubic2d(table.unsqueeze(0), {positions, table.size(2)}, /*align_corners=*/false)[0];
}

}  // namespace reelsmith
