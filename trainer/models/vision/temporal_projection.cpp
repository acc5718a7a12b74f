#include "trainer/models/vision/temporal_projection.h"

#include "trainer/nn/checkpoint.h"
#include "trainer/ops/ops.h"

namespace reelsmith {
namespace {

constexpr int64_t projectionHeads = 8;
constexpr int64_t framesPooled = 4;

/// The second stage's layers are named like the first's, with "_2".
Weights stageWeights(const Weights& w, const std::string& name, int number) {
    return w / (number == 1 ? name : name + "_2");
}

}  // namespace

TemporalProjection::Stage::Stage(const Weights& w, int number, int64_t width, int64_t size)
    : normTemp(stageWeights(w, "norm_temp", number), width),
      toQ(stageWeights(w, "attn_temp", number) / "to_q", width, projectionHeads * size, {.bias = false}),
      toK(stageWeights(w, "attn_temp", number) / "to_k", width, projectionHeads * size, {.bias = false}),
      toV(stageWeights(w, "attn_temp", number) / "to_v", width, projectionHeads * size, {.bias = false}),
      toOut(stageWeights(w, "attn_temp", number) / "to_out" / 0, projectionHeads * size, width),
      norm(w / ("norm" + std::to_string(number)), width),
      ff(stageWeights(w, "ff", number), width),
      headSize(size) {}

// Frames left over are dropped, as in the published model. That model cannot take fewer than four.
Tensor TemporalProjection::Stage::operator()(Tensor x) const {
    const Tensor normed = normTemp(x);
    x = x + toOut(ops::attention(toQ(normed), toK(normed), toV(normed), headSize));
    x = x + ff(norm(x));
    const int64_t pooled = std::min(framesPooled, x.size(1));
    return x.narrow(1, 0, x.size(1) / pooled * pooled).unflatten(1, {-1, pooled}).mean(2);
}

TemporalProjection::TemporalProjection(const Weights& w, int64_t channels, int64_t headSize)
    : patchEmbed_(w / "patch_embed", channels, patch * channels,
                  {.kernel = patch, .stride = patch, .padding = 0}),
      stage1_(w, 1, patch * channels, headSize),
      stage2_(w, 2, patch * channels, headSize) {
    w.markBlock();
}

Tensor TemporalProjection::operator()(const Tensor& features) const {
    return checkpointBlock(
        {features}, [this](const Tensors& in) { return stage2_(stage1_(patchEmbed_(in[0]))).flatten(1, 3); });
}

}  // namespace reelsmith
