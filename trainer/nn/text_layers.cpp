#include "trainer/nn/text_layers.h"

#include "trainer/nn/checkpoint.h"

namespace reelsmith {

Embedding::Embedding(const Weights& w, int64_t vocabSize, int64_t width)
    : weight_(w.matmulWeight("weight", {vocabSize, width}, {.std = 1})) {
    w.markBlock();
}

Tensor Embedding::operator()(const Tensor& ids) const {
    return checkpointBlock(
        {ids}, [this](const Tensors& in) { return at::embedding(*weight_, in[0]).to(at::kFloat); });
}

GatedMlp::GatedMlp(const Weights& gate, const Weights& up, const Weights& down, int64_t width, int64_t inner)
    : gateProj_(gate, width, inner, {.bias = false}),
      upProj_(up, width, inner, {.bias = false}),
      downProj_(down, inner, width, {.bias = false}) {}

Tensor GatedMlp::operator()(const Tensor& x) const {
    const Tensor gate = at::gelu(gateProj_(x), "tanh");
    return downProj_(gate * upProj_(x));
}

Tensor toHeads(const Tensor& x, int64_t size) {
    return x.unflatten(1, {-1, size}).transpose(0, 1);
}

Tensor softmaxAttention(const Tensor& scores, const Tensor& values) {
    return scores.softmax(-1, at::kFloat).to(values.scalar_type()).bmm(values).transpose(0, 1).flatten(1);
}

Autocast withoutFp16(Device device) {
    return {device.type(), computeDtype(AutocastPolicy::NotInFp16, Autocast::current(device.type()))};
}

}  // namespace reelsmith
