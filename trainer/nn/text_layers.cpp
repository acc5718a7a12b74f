#include "trainer/nn/text_layers.h"

#include "trainer/nn/checkpoint.h"

namespace reelsmith {

TokenTable::TokenTable(const Weights& w, int64_t vocabulary, int64_t width)
    : table_(w.matmulWeight("weight", {vocabulary, width}, {.std = 1})) {
    w.markBlock();
}

Tensor TokenTable::operator()(const Tensor& ids) const {
    return checkpointBlock(
        {ids}, [this](const Tensors& in) { return at::embedding(*table_, in[0]).to(at::kFloat); });
}

GatedMlp::GatedMlp(const Weights& gate, const Weights& up, const Weights& down, int64_t width, int64_t inner)
    : gate_(gate, width, inner, {.bias = false}),
      up_(up, width, inner, {.bias = false}),
      down_(down, inner, width, {.bias = false}) {}

Tensor GatedMlp::operator()(const Tensor& x) const {
    const Tensor gate = at::gelu(gate_(x), "tanh");
    return down_(gate * up_(x));
}

Tensor intoHeads(const Tensor& x, int64_t size) {
    return x.unflatten(1, {-1, size}).transpose(0, 1);
}

Tensor mixByScores(const Tensor& scores, const Tensor& values) {
    return scores.softmax(-1, at::kFloat).to(values.scalar_type()).bmm(values).transpose(0, 1).flatten(1);
}

Autocast withoutFp16(Device device) {
    return {device.type(), computeDtype(AutocastPolicy::NotInFp16, Autocast::current(device.type()))};
}

}  // namespace reelsmith
