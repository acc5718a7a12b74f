#include "trainer/nn/attention.h"

#include "trainer/base/errors.h"
#include "trainer/nn/recompute.h"

namespace reelsmith {

Tensor attend(const Tensor& query, const Tensor& key, const Tensor& value, int64_t headSize, bool causal) {
    // CUDA's kernels give heads a grid axis of 65,535, which the pixels of a large clip would overrun.
    constexpr int64_t mostHeads = 32768;
    const auto heads = [&](const Tensor& x) {
        const Tensor all = x.reshape({x.size(0), x.size(1), -1, headSize}).transpose(1, 2);
        return all.size(1) > mostHeads ? all.split(mostHeads, 1) : std::vector{all};
    };
    const auto keys = heads(key);
    const auto values = heads(value);
    std::vector<Tensor> parts = heads(query);
    for (size_t i = 0; i < parts.size(); ++i) {
        parts[i] =
            at::scaled_dot_product_attention(parts[i], keys[i], values[i], {}, 0.0, causal).transpose(1, 2);
    }
    return (parts.size() == 1 ? parts[0] : at::cat(parts, 2)).reshape_as(query);
}

Attention::Attention(const Weights& w, const Options& options)
    : query_(w / "to_q", options.width, options.width, {.bias = options.inputBias}),
      key_(w / "to_k", options.contextWidth, options.width, {.bias = options.inputBias}),
      value_(w / "to_v", options.contextWidth, options.width, {.bias = options.inputBias}),
      out_(w / "to_out" / 0, options.width, options.width),
      headSize_(options.headSize) {
    if (options.width % headSize_ != 0) {
        throw BadInput("{}to_q is {} wide, which does not divide into heads of {}", w.prefix(), options.width,
                       headSize_);
    }
}

Tensor Attention::operator()(const Tensor& x, const Tensor& context) const {
    return out_(attend(query_(x), key_(context), value_(context), headSize_));
}

TransformerBlock::TransformerBlock(const Weights& w, const Attention::Options& options)
    : norm1_(w / "norm1", options.width),
      norm2_(w / "norm2", options.width),
      norm3_(w / "norm3", options.width),
      attention1_(w / "attn1", {.width = options.width, .headSize = options.headSize}),
      attention2_(w / "attn2", options),
      expand_(w / "ff.net.0.proj", options.width, 8 * options.width),
      contract_(w / "ff.net.2", 4 * options.width, options.width) {}

Tensor TransformerBlock::operator()(Tensor x) const {
    x = x + attention1_(norm1_(x));
    x = x + attention2_(norm2_(x));
    return x + feedForward(norm3_(x));
}

Tensor TransformerBlock::operator()(Tensor x, const Tensor& context) const {
    x = x + attention1_(norm1_(x));
    const Tensor queries = norm2_(x).reshape({context.size(0), -1, x.size(-1)});  // [B,F*L,C]
    x = x + attention2_(queries, context).reshape_as(x);
    return x + feedForward(norm3_(x));
}

Tensor TransformerBlock::feedForward(const Tensor& x) const {
    const auto halves = expand_(x).chunk(2, -1);
    return contract_(halves[0] * at::gelu(halves[1].contiguous()));  // strided GELU is not vectorised
}

ClipTransformer::ClipTransformer(const Weights& w, int64_t channels, int64_t groups,
                                 const Attention::Options& inner)
    : norm_(w / "norm", channels, {.groups = groups, .eps = 1e-6}),
      projectIn_(w / "proj_in", channels, inner.width),
      block_(w / "transformer_blocks" / 0, inner),
      projectOut_(w / "proj_out", inner.width, channels, {.start = Start::Zero}) {
    w.markBlock();
}

Tensor ClipTransformer::spatial(const Tensor& clip, const Tensor& text) const {
    return asBlock({clip, text}, [this](const Tensors& in) {
        const Tensor tokens = norm_.perFrame(in[0]).flatten(2, 3).flatten(0, 1);  // [B*F,H*W,C]
        return in[0] + projectOut_(block_(projectIn_(tokens), in[1])).reshape_as(in[0]);
    });
}

Tensor ClipTransformer::temporal(const Tensor& clip) const {
    return asBlock({clip}, [this](const Tensors& in) {
        return in[0] + projectOut_(block_(projectIn_(norm_.perClip(in[0]))));
    });
}

}  // namespace reelsmith
