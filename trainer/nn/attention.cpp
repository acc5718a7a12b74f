#include "trainer/nn/attention.h"

#include "trainer/base/errors.h"
#include "trainer/ops/ops.h"

namespace reelsmith {

Attention::Attention(const Weights& w, const Options& options)
    : toQ_(w / "to_q", options.width, options.width, {.bias = options.qkvBias}),
      toK_(w / "to_k", options.crossAttentionDim, options.width, {.bias = options.qkvBias}),
      toV_(w / "to_v", options.crossAttentionDim, options.width, {.bias = options.qkvBias}),
      toOut_(w / "to_out" / 0, options.width, options.width),
      headSize_(options.headSize) {
    if (options.width % headSize_ != 0) {
        throw BadInput("{}to_q is {} wide, which does not divide into heads of {}", w.prefix(), options.width,
                       headSize_);
    }
    if (options.imageWidth == 0) return;
    toKIp_.emplace(w / "to_k_ip", options.imageWidth, options.width, Linear::Options{.bias = false});
    toVIp_.emplace(w / "to_v_ip", options.imageWidth, options.width, Linear::Options{.bias = false});
}

Attention::Attention(Projections projections, int64_t headSize)
    : toQ_(std::move(projections.query)),
      toK_(std::move(projections.key)),
      toV_(std::move(projections.value)),
      toOut_(std::move(projections.out)),
      headSize_(headSize) {}

Tensor Attention::operator()(const Tensor& x, const Tensor& context, const Tensor& image) const {
    const Tensor query = toQ_(x);
    const auto attendTo = [&](const Tensor& source, const Linear& toK, const Linear& toV) {
        const Tensors keyValue = Linear::applyAll({&toK, &toV}, source);
        return ops::attention(query, keyValue[0], keyValue[1], headSize_);
    };
    Tensor output = attendTo(context, toK_, toV_);
    if (image.defined()) output = output + attendTo(image, toKIp_.value(), toVIp_.value());
    return toOut_(output);
}

Tensor Attention::operator()(const DeferredTensor& x, const Tensor& context, const Tensor& image) const {
    return x.consume([&](const Tensor& frames) {
        const Tensor tokens = frames.reshape({context.size(0), -1, frames.size(-1)});  // [B,F*L,C]
        return (*this)(tokens, context, image).reshape_as(frames);
    });
}

Tensor Attention::attendToSelf(const Tensor& x, bool causal) const {
    const Tensors qkv = Linear::applyAll({&toQ_, &toK_, &toV_}, x);
    return toOut_(ops::attention(qkv[0], qkv[1], qkv[2], headSize_, {.causal = causal}));
}

Tensor Attention::withReference(const DeferredTensor& x, const Tensor& reference) const {
    return x.consume([&](const Tensor& frames) {
        const auto projectBoth = [&](const Linear& project) {
            const Tensor clips = project(frames).unflatten(0, {reference.size(0), -1});  // [B,F,L,C]
            return at::cat({clips, project(reference).unsqueeze(1).expand({-1, clips.size(1), -1, -1})}, 2)
                .flatten(0, 1);
        };
        return toOut_(ops::attention(toQ_(frames), projectBoth(toK_), projectBoth(toV_), headSize_));
    });
}

FeedForward::FeedForward(const Weights& w, int64_t in, int64_t hidden, int64_t out)
    : net0Proj_(w / "net.0.proj", in, 2 * hidden), net2_(w / "net.2", hidden, out) {}

Tensor FeedForward::operator()(const Tensor& x) const {
    return net2_(DeferredTensor([hidden = net0Proj_(x)] { return ops::geglu(hidden); }));
}

BasicTransformerBlock::BasicTransformerBlock(const Weights& w, const Attention::Options& options)
    : norm1_(w / "norm1", options.width),
      norm2_(w / "norm2", options.width),
      norm3_(w / "norm3", options.width),
      attn1_(w / "attn1", {.width = options.width, .headSize = options.headSize}),
      attn2_(w / "attn2", options),
      ff_(w / "ff", options.width, 4 * options.width, options.width) {}

Tensor BasicTransformerBlock::operator()(const Tensor& tokens) const {
    ResidualStream x(tokens);
    x.add(attn1_(norm1_(x)));
    x.add(attn2_(norm2_(x)));
    x.add(ff_(norm3_(x)));
    return x.value();
}

Tensor BasicTransformerBlock::operator()(const Tensor& tokens, const Tensor& context, const Tensor& image,
                                         const Tensor& reference) const {
    ResidualStream x(tokens);
    x.add(reference.defined() ? attn1_.withReference(norm1_(x), reference) : attn1_(norm1_(x)));
    x.add(attn2_(norm2_(x), context, image));
    x.add(ff_(norm3_(x)));
    return x.value();
}

}  // namespace reelsmith
