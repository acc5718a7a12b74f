#include "trainer/nn/dit_layers.h"

#include "trainer/nn/attention.h"
#include "trainer/ops/autocast.h"
#include "trainer/ops/cpu/fused.h"
#include "trainer/ops/cpu/linear.h"
#include "trainer/weights/transfer.h"

namespace reelsmith {
namespace {

/// A LayerNorm without weights, then `shift` and `scale` [B,1,1,1,D].
Tensor modulated(const Tensor& x, const Tensor& shift, const Tensor& scale) {
    constexpr double eps = 1e-6;
    if (suitsFusing(x)) return fusedRowNorm(x, scale + 1, shift, Centring::Mean, eps);
    return at::addcmul(shift, at::layer_norm(x, {x.size(-1)}, {}, {}, eps), scale + 1);
}

/// [B,n,D] -> n of [B,1,1,1,D]
Tensors rowsOf(const Tensor& values) {
    return values.view({values.size(0), -1, 1, 1, 1, values.size(-1)}).unbind(1);
}

/// [count,pairs], worked out in double, since a long video's angles are large.
Tensor axisTurns(int64_t first, int64_t count, int64_t pairs, Device device) {
    std::vector<float> parts;
    parts.reserve(2 * count * pairs);
    for (int64_t position = first; position < first + count; ++position) {
        for (int64_t i = 0; i < pairs; ++i) {
            const double angle = static_cast<double>(position) *
                                 std::pow(1e-4, static_cast<double>(i) / static_cast<double>(pairs));
            parts.insert(parts.end(),
                         {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))});
        }
    }
    return toDevice(at::tensor(parts), device).view({count, pairs, 2});
}

}  // namespace

Tensor narrowed(const Tensor& x) {
    return x.to(Autocast::current(x.device().type()));
}

PatchEmbedding::PatchEmbedding(const Weights& w, int64_t channels, int64_t width)
    : weight_(w.matmulWeight("weight", {width, channels, 1, patchSide, patchSide},
                             Init::forFanIn(channels * patchSide * patchSide))),
      bias_(w.parameter("bias", {width}, Init::zeros())) {}

Tensor PatchEmbedding::operator()(const Tensor& latents) const {
    const Tensor grid =
        latents.unflatten(3, {-1, patchSide}).unflatten(2, {-1, patchSide});  // [B,F,h,2,w,2,C]
    return linearProduct(grid.permute({0, 1, 2, 4, 6, 3, 5}).flatten(4), (*weight_).flatten(1), *bias_)
        .to(at::kFloat);
}

PatchHead::PatchHead(const Weights& root, int64_t width, int64_t channels, Shape tableShape)
    : table_(root.parameter("scale_shift_table", std::move(tableShape), Init::forFanIn(width))),
      out_((root / "proj_out").asNextLayer(), width, patchSide * patchSide * channels,
           {.initMode = InitMode::Zero}) {}

Tensor PatchHead::operator()(const Tensor& tokens, const Tensor& time) const {
    const Tensors rows = rowsOf((*table_).view({2, -1}) + time.unsqueeze(1));
    const Tensor patches = out_(modulated(tokens, rows[0], rows[1])).unflatten(4, {patchSide, patchSide, -1});
    return patches.transpose(3, 4).flatten(4, 5).flatten(2, 3).to(at::kFloat);
}

// One prompt at a time, since an adapter's dropout takes the first dimension for the samples.
Tensor TextProjection::operator()(const Tensor& text) const {
    Tensors prompts = text.unbind();
    for (Tensor& prompt : prompts) prompt = second_(at::gelu(first_(prompt), "tanh"));
    return at::stack(prompts);
}

TextProjection::TextProjection(const Weights& w, int64_t in, int64_t width)
    : first_(w / "linear_1", in, width), second_(w / "linear_2", width, width) {}

Modulation::Modulation(const Tensor& table, const Tensor& time)
    : rows_(rowsOf(table.view({6, -1}) + time.unflatten(1, {6, -1}))) {}

Tensor Modulation::into(Branch branch, const Tensor& x) const {
    return modulated(x, rows_[branch], rows_[branch + 1]);
}

Tensor Modulation::outOf(Branch branch, const Tensor& x, const Tensor& result) const {
    return at::addcmul(x, result, rows_[branch + 2]);
}

Tensor rotaryTurns(int64_t firstFrame, at::IntArrayRef grid, int64_t headSize, Device device) {
    const int64_t spatialPairs = headSize / 6;
    Tensors axes;
    for (int64_t axis = 0; axis < 3; ++axis) {
        const int64_t pairs = axis == 0 ? headSize / 2 - 2 * spatialPairs : spatialPairs;
        Shape along{1, 1, 1, pairs, 2};
        along[axis] = grid[axis];
        axes.push_back(axisTurns(axis == 0 ? firstFrame : 0, grid[axis], pairs, device)
                           .view(along)
                           .expand({grid[0], grid[1], grid[2], pairs, 2}));
    }
    return at::view_as_complex(at::cat(axes, 3).contiguous()).view({-1, 1, headSize / 2});
}

Tensor rotated(const Tensor& x, const Tensor& turns) {
    return at::view_as_real(at::view_as_complex(x.to(at::kFloat).unflatten(3, {-1, 2})) * turns).flatten(3);
}

NormedAttention::NormedAttention(const Weights& w, const Options& options)
    : query_(w / "to_q", options.width, options.width, {.bias = options.qkvBias}),
      key_(w / "to_k", options.width, options.width, {.bias = options.qkvBias}),
      value_(w / "to_v", options.width, options.width, {.bias = options.qkvBias}),
      out_(w / "to_out.0", options.width, options.width),
      queryNorm_(w / "norm_q", options.width, options.eps),
      keyNorm_(w / "norm_k", options.width, options.eps),
      headSize_(options.headSize) {}

Tensor NormedAttention::toText(const Tensor& x, const Tensor& text, const Tensor& mask,
                               int64_t switchFrame) const {
    const auto to = [&](int64_t prompt, const Tensor& asked) {
        const Tensor key = keys(text[prompt]);
        const Tensor value = values(text[prompt]);
        if (!mask.defined()) return attend(asked, key, value, headSize_);
        return scaledDotProductAttention(asked.transpose(1, 2), key.transpose(1, 2), value.transpose(1, 2),
                                         mask[prompt].view({x.size(0), 1, 1, -1}))
            .transpose(1, 2);
    };
    const Tensor all = queries(x);
    if (text.size(0) == 1 || switchFrame >= x.size(1)) return out(to(0, all), x);
    if (switchFrame <= 0) return out(to(1, all), x);
    const int64_t early = switchFrame * x.size(2) * x.size(3);
    return out(at::cat({to(0, all.slice(1, 0, early)), to(1, all.slice(1, early))}, 1), x);
}

}  // namespace reelsmith
