#include "trainer/nn/attention.h"

#include <ATen/SDPBackend.h>

#include "trainer/base/errors.h"
#include "trainer/nn/checkpoint.h"
#include "trainer/ops/autocast.h"
#include "trainer/ops/cpu/attention.h"
#include "trainer/ops/cpu/fused.h"

namespace reelsmith {

namespace {

/// CUDA's kernels give rows and heads a grid axis of 65,535 each, which the pixels of a large clip overrun.
constexpr int64_t mostOnAnAxis = 32768;

/// Flash attention's backward pass also indexes a padded copy of the queries with 32 bits.
int64_t mostRows(const Tensor& query, int64_t headSize) {
    const auto roundedUp = [](int64_t size, int64_t step) { return (size + step - 1) / step * step; };
    const int64_t heads = std::min(query.numel() / (query.size(0) * query.size(1) * headSize), mostOnAnAxis);
    const int64_t padded = roundedUp(query.size(1), 128) * heads * roundedUp(headSize, 32);
    return std::clamp<int64_t>(INT32_MAX / padded, 1, mostOnAnAxis);
}

/// `compute` on slices of at most `most` along `dim`, joined again.
template <typename Compute>
Tensor inSlices(const std::array<Tensor, 3>& inputs, int64_t dim, int64_t most, const Compute& compute) {
    if (inputs[0].size(dim) <= most) return compute(inputs);
    const auto keys = inputs[1].split(most, dim);
    const auto values = inputs[2].split(most, dim);
    std::vector<Tensor> parts = inputs[0].split(most, dim);
    for (size_t i = 0; i < parts.size(); ++i) parts[i] = compute({parts[i], keys[i], values[i]});
    return at::cat(parts, dim);
}

}  // namespace

// cuDNN's backward pass scores the empty half of a last tile of 128 keys as 0 in place of minus infinity,
// which gives NaN where all real scores are below -88. LibTorch's switch for it would act on every thread.
Tensor scaledDotProductAttention(const Tensor& query, const Tensor& key, const Tensor& value,
                                 const Tensor& mask, bool causal) {
    const auto anyMask = mask.defined() ? std::optional(mask) : std::nullopt;
    if (!query.is_cuda() || key.size(-2) % 128 != 64)
        return at::scaled_dot_product_attention(query, key, value, anyMask, 0.0, causal);

    const at::ScalarType autocast = Autocast::current(at::kCUDA);
    const at::ScalarType type = autocast == at::kFloat ? query.scalar_type() : autocast;
    const std::array in{query.to(type), key.to(type), value.to(type)};
    std::optional<Tensor> bias;
    if (mask.defined()) {
        bias = (mask.scalar_type() == at::kBool ? mask.to(at::kFloat).log() : mask)
                   .to(type)
                   .expand({query.size(0), query.size(1), query.size(2), key.size(2)});
    }
    if (at::_fused_sdp_choice(in[0], in[1], in[2], bias, 0.0, causal) !=
        static_cast<int64_t>(at::SDPBackend::cudnn_attention))
        return at::scaled_dot_product_attention(in[0], in[1], in[2], anyMask, 0.0, causal);
    if (!bias) return std::get<0>(at::_scaled_dot_product_flash_attention(in[0], in[1], in[2], 0.0, causal));
    return std::get<0>(at::_scaled_dot_product_efficient_attention(in[0], in[1], in[2], bias,
                                                                   /*compute_log_sumexp=*/true, 0.0, causal));
}

Tensor attend(const Tensor& query, const Tensor& key, const Tensor& value, int64_t headSize, bool causal) {
    using Inputs = std::array<Tensor, 3>;  // each [N,L,heads,D]
    const auto heads = [&](const Tensor& x) { return x.reshape({x.size(0), x.size(1), -1, headSize}); };
    const auto launch = [&](const Inputs& in) {
        if (!causal && suitsCpuAttention(in[0], in[1])) return cpuAttention(in[0], in[1], in[2]);
        return scaledDotProductAttention(in[0].transpose(1, 2), in[1].transpose(1, 2), in[2].transpose(1, 2),
                                         {}, causal)
            .transpose(1, 2);
    };
    const auto ofSomeRows = [&](const Inputs& in) { return inSlices(in, 2, mostOnAnAxis, launch); };
    return inSlices({heads(query), heads(key), heads(value)}, 0, mostRows(query, headSize), ofSomeRows)
        .reshape_as(query);
}

Attention::Attention(const Weights& w, const Options& options)
    : project_{.query = {w / "to_q", options.width, options.width, {.bias = options.qkvBias}},
               .key = {w / "to_k", options.crossAttentionDim, options.width, {.bias = options.qkvBias}},
               .value = {w / "to_v", options.crossAttentionDim, options.width, {.bias = options.qkvBias}},
               .out = {w / "to_out" / 0, options.width, options.width}},
      headSize_(options.headSize) {
    if (options.width % headSize_ != 0) {
        throw BadInput("{}to_q is {} wide, which does not divide into heads of {}", w.prefix(), options.width,
                       headSize_);
    }
    if (options.imageWidth == 0) return;
    imageKey_.emplace(w / "to_k_ip", options.imageWidth, options.width, Linear::Options{.bias = false});
    imageValue_.emplace(w / "to_v_ip", options.imageWidth, options.width, Linear::Options{.bias = false});
}

Tensor Attention::operator()(const Tensor& x, const Tensor& context, const Tensor& image) const {
    const Tensor query = project_.query(x);
    Tensor answer = attend(query, project_.key(context), project_.value(context), headSize_);
    if (image.defined())
        answer = answer + attend(query, imageKey_.value()(image), imageValue_.value()(image), headSize_);
    return project_.out(answer);
}

Tensor Attention::causal(const Tensor& x) const {
    return project_.out(
        attend(project_.query(x), project_.key(x), project_.value(x), headSize_, /*causal=*/true));
}

Tensor Attention::withReference(const Tensor& x, const Tensor& reference) const {
    const auto ofBoth = [&](const Linear& project) {
        const Tensor own = project(x).unflatten(0, {reference.size(0), -1});  // [B,F,L,C]
        return at::cat({own, project(reference).unsqueeze(1).expand({-1, own.size(1), -1, -1})}, 2)
            .flatten(0, 1);
    };
    return project_.out(attend(project_.query(x), ofBoth(project_.key), ofBoth(project_.value), headSize_));
}

FeedForward::FeedForward(const Weights& w, int64_t in, int64_t hidden, int64_t out)
    : expand_(w / "net.0.proj", in, 2 * hidden), contract_(w / "net.2", hidden, out) {}

Tensor FeedForward::operator()(const Tensor& x) const {
    const Tensor both = expand_(x);
    if (suitsFusing(both)) return rematerialize([both] { return fusedGeglu(both); }, std::cref(contract_));
    const auto halves = both.chunk(2, -1);
    return contract_(halves[0] * at::gelu(halves[1].contiguous()));  // strided GELU is not vectorised
}

BasicTransformerBlock::BasicTransformerBlock(const Weights& w, const Attention::Options& options)
    : norm1_(w / "norm1", options.width),
      norm2_(w / "norm2", options.width),
      norm3_(w / "norm3", options.width),
      attention1_(w / "attn1", {.width = options.width, .headSize = options.headSize}),
      attention2_(w / "attn2", options),
      feedForward_(w / "ff", options.width, 4 * options.width, options.width) {}

Tensor BasicTransformerBlock::operator()(Tensor x) const {
    x = x + afterNorm(norm1_, x, std::cref(attention1_));
    x = x + afterNorm(norm2_, x, std::cref(attention2_));
    return x + afterNorm(norm3_, x, std::cref(feedForward_));
}

Tensor BasicTransformerBlock::operator()(Tensor x, const Tensor& context, const Tensor& image,
                                         const Tensor& reference) const {
    x = x + afterNorm(norm1_, x, [&](const Tensor& y) {
            return reference.defined() ? attention1_.withReference(y, reference) : attention1_(y);
        });
    x = x + afterNorm(norm2_, x, [&](const Tensor& y) {
            const Tensor queries = y.reshape({context.size(0), -1, y.size(-1)});  // [B,F*L,C]
            return attention2_(queries, context, image).reshape_as(y);
        });
    return x + afterNorm(norm3_, x, std::cref(feedForward_));
}

Transformer2DModel::Transformer2DModel(const Weights& w, int64_t channels, int64_t groups,
                                       const Attention::Options& inner, bool asConvolutions)
    : norm_(w / "norm", channels, {.groups = groups, .eps = 1e-6}),
      projectIn_(w / "proj_in", channels, inner.width, {.asConvolution = asConvolutions}),
      block_(w / "transformer_blocks" / 0, inner),
      projectOut_(w / "proj_out", inner.width, channels,
                  {.initMode = InitMode::Zero, .asConvolution = asConvolutions}) {
    w.markBlock();
}

Tensor Transformer2DModel::spatial(const Tensor& clip, const Tensor& text, const Tensor& image,
                                   const Tensor& reference) const {
    return checkpointBlock({clip, text, image, reference}, [this](const Tensors& in) {
        const auto normalise = [this, x = in[0]] { return norm_.perFrame(x).flatten(2, 3).flatten(0, 1); };
        const Tensor tokens = rematerialize(normalise, std::cref(projectIn_));  // [B*F,H*W,C]
        return in[0] + projectOut_(block_(tokens, in[1], in[2], in[3])).reshape_as(in[0]);
    });
}

Tensor Transformer2DModel::asReference(const Tensor& picture) const {
    return checkpointBlock({picture}, [this](const Tensors& in) {
        return block_.normalised(projectIn_(norm_.perFrame(in[0]).flatten(1, 3)));
    });
}

Tensor Transformer2DModel::temporal(const Tensor& clip) const {
    return checkpointBlock({clip}, [this](const Tensors& in) {
        const Tensor tokens =
            rematerialize([this, x = in[0]] { return norm_.perClip(x); }, std::cref(projectIn_));
        return in[0] + projectOut_(block_(tokens));
    });
}

}  // namespace reelsmith
