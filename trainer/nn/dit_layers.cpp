#include "trainer/nn/dit_layers.h"

#include "trainer/ops/ops.h"
#include "trainer/weights/transfer.h"

namespace reelsmith {
namespace {

constexpr double ropeTheta = 10000;

/// [count,pairs,2]: cosines and sines, worked out in double, since a long video's angles are large.
Tensor axisFrequencies(int64_t first, int64_t count, int64_t pairs, Device device) {
    std::vector<float> parts;
    parts.reserve(2 * count * pairs);
    for (int64_t position = first; position < first + count; ++position) {
        for (int64_t i = 0; i < pairs; ++i) {
            const double angle = static_cast<double>(position) *
                                 std::pow(1 / ropeTheta, static_cast<double>(i) / static_cast<double>(pairs));
            parts.insert(parts.end(),
                         {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))});
        }
    }
    return toDevice(at::tensor(parts), device).view({count, pairs, 2});
}

}  // namespace

PatchEmbedding::PatchEmbedding(const Weights& w, const PatchOptions& options)
    : weight_(w.matmulWeight("weight",
                             {options.width, options.channels, 1, options.patchSize, options.patchSize},
                             Init::forFanIn(options.channels * options.patchSize * options.patchSize))),
      bias_(w.parameter("bias", {options.width}, Init::zeros())),
      patchSize_(options.patchSize) {}

Tensor PatchEmbedding::operator()(const Tensor& latents) const {
    const Tensor grid = latents.unflatten(3, {-1, patchSize_}).unflatten(2, {-1, patchSize_});
    const Tensor patches = grid.permute({0, 1, 2, 4, 6, 3, 5}).flatten(4);  // [B,f,rows,cols,C*p*p]
    return ops::linear(patches, (*weight_).flatten(1), *bias_).to(at::kFloat);
}

TextProjection::TextProjection(const Weights& w, int64_t in, int64_t width)
    : linear1_(w / "linear_1", in, width), linear2_(w / "linear_2", width, width) {}

// One prompt at a time, since an adapter's dropout takes the first dimension for the samples.
Tensor TextProjection::operator()(const Tensor& text) const {
    Tensors prompts = text.unbind();
    for (Tensor& prompt : prompts) prompt = linear2_(at::gelu(linear1_(prompt), "tanh"));
    return at::stack(prompts);
}

Tensor embedTimesteps(const TimestepEmbedding& embedder, const Tensor& timesteps) {
    return embedder(timesteps.flatten()).unflatten(0, {timesteps.size(0), -1});
}

Tensor AdaLayerNorm::operator()(const Tensor& x, const Tensor& shift, const Tensor& scale) const {
    return ops::adaLayerNorm(x, shift, scale, eps_);
}

DeferredTensor AdaLayerNorm::operator()(ResidualStream& x, const Tensor& shift, const Tensor& scale) const {
    return x.normalized(
        [weights = ops::NormWeights{scale, shift, /*isModulation=*/true, eps_}] { return weights; });
}

FinalLayer::FinalLayer(const Weights& root, const PatchOptions& options, Shape tableShape, double eps)
    : scaleShiftTable_(
          root.parameter("scale_shift_table", std::move(tableShape), Init::forFanIn(options.width))),
      normOut_(eps),
      projOut_((root / "proj_out").asNextLayer(), options.width,
               options.patchSize * options.patchSize * options.channels, {.initMode = InitMode::Zero}),
      patchSize_(options.patchSize) {}

Tensor FinalLayer::operator()(const Tensor& hiddenStates, const Tensor& temb) const {
    const auto [shift, scale] = modulationRows<2>(*scaleShiftTable_, temb.unsqueeze(2));
    const Tensor patches =
        projOut_(normOut_(hiddenStates, shift, scale)).unflatten(4, {patchSize_, patchSize_, -1});
    return patches.transpose(3, 4).flatten(4, 5).flatten(2, 3).to(at::kFloat);
}

GeluFeedForward::GeluFeedForward(const Weights& w, int64_t width, int64_t innerWidth)
    : net0Proj_(w / "net.0.proj", width, innerWidth), net2_(w / "net.2", innerWidth, width) {}

Tensor GeluFeedForward::finish(ResidualStream& x, const DeferredTensor& normalized,
                               const Tensor& gate) const {
    const DeferredTensor activation([inner = net0Proj_(normalized)] { return ops::geluTanh(inner); });
    return x.finish(std::cref(net2_), activation, gate);
}

Tensor ropeFrequencies(int64_t firstFrame, at::IntArrayRef grid, int64_t headSize, Device device) {
    const int64_t spatialPairs = headSize / 6;  // diffusers' h_dim / 2 and w_dim / 2
    Tensors axes;
    for (int64_t axis = 0; axis < 3; ++axis) {
        const int64_t pairs = axis == 0 ? headSize / 2 - 2 * spatialPairs : spatialPairs;
        Shape along{1, 1, 1, pairs, 2};
        along[axis] = grid[axis];
        axes.push_back(axisFrequencies(axis == 0 ? firstFrame : 0, grid[axis], pairs, device)
                           .view(along)
                           .expand({grid[0], grid[1], grid[2], pairs, 2}));
    }
    return at::view_as_complex(at::cat(axes, 3).contiguous()).view({-1, 1, headSize / 2});
}

QkNormAttention::QkNormAttention(const Weights& w, const Options& options)
    : toQ_(w / "to_q", options.width, options.width, {.bias = options.qkvBias}),
      toK_(w / "to_k", options.width, options.width, {.bias = options.qkvBias}),
      toV_(w / "to_v", options.width, options.width, {.bias = options.qkvBias}),
      toOut_(w / "to_out.0", options.width, options.width),
      normQ_(w / "norm_q", options.width, options.eps),
      normK_(w / "norm_k", options.width, options.eps),
      headSize_(options.headSize) {}

CrossAttention::CrossAttention(const Weights& w, const Options& options, bool attendsToImage)
    : QkNormAttention(w, options) {
    if (!attendsToImage) return;
    image_ = {Linear(w / "add_k_proj", options.width, options.width),
              Linear(w / "add_v_proj", options.width, options.width),
              RMSNorm(w / "norm_added_k", options.width, options.eps)};
}

Tensor CrossAttention::operator()(const Tensor& x, const EncoderStates& text) const {
    const auto attendTo = [&](int64_t prompt, const Tensor& queries) {
        const Tensors keyValue = Linear::applyAll({&toK_, &toV_}, text.hiddenStates[prompt]);
        const Tensor mask = text.mask.defined() ? text.mask[prompt].view({x.size(0), 1, 1, -1}) : Tensor();
        return ops::attention(queries, normK_.qkNorm(keyValue[0]), keyValue[1], headSize_, {.mask = mask});
    };
    const auto attend = [&](const Tensor& queries) {
        if (text.hiddenStates.size(0) == 1 || text.switchFrame >= x.size(1)) return attendTo(0, queries);
        if (text.switchFrame <= 0) return attendTo(1, queries);
        const int64_t before = text.switchFrame * x.size(2) * x.size(3);
        return at::cat({attendTo(0, queries.slice(1, 0, before)), attendTo(1, queries.slice(1, before))}, 1);
    };
    const auto attendWithImage = [&](const Tensor& queries) {
        if (!image_) return attend(queries);
        const Tensors keyValue = Linear::applyAll({&image_->addKProj, &image_->addVProj}, text.image);
        const Tensor toImage =
            ops::attention(queries, image_->normAddedK.qkNorm(keyValue[0]), keyValue[1], headSize_);
        return attend(queries) + toImage;
    };
    return toOut_(attendWithImage(splitHeads(normQ_.qkNorm(toQ_(x)))).reshape_as(x));
}

}  // namespace reelsmith
