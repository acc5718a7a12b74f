#include "trainer/ops/ops.h"

#include <bit>

#include "trainer/ops/cpu/adamw_8bit.h"
#include "trainer/ops/cpu/attention.h"
#include "trainer/ops/cpu/convolution.h"
#include "trainer/ops/cpu/linear.h"
#include "trainer/ops/cuda/implementations.h"
#include "trainer/ops/dispatch.h"
#include "trainer/ops/fused.h"
#include "trainer/ops/kept_results.h"
#include "trainer/ops/meta/kernels.h"
#include "trainer/ops/nf4.h"
#include "trainer/ops/reference.h"

namespace reelsmith::ops {

// The implementations of each operator. A device without one runs the reference, and so does an
// implementation that cannot take its arguments. An estimate for the CPU runs the Meta implementation, and
// one for a GPU the CUDA one. This block shares its file with
// the functions that call it, so that the linker keeps it.
TORCH_LIBRARY(reelsmith, library) {
    const auto define = [&](const char* schema) { return Definition(library, schema); };

    define("linear(Tensor x, Tensor weight, Tensor bias) -> Tensor")
        .reference(reference::linear)
        .cpu(cpu::linear)
        .cuda(cuda::linear);
    define("linears(Tensor x, Tensor[] parameters, float lora_scale) -> Tensor[]")
        .reference(reference::linears)
        .cuda(cuda::linears);
    define("conv2d(Tensor x, Tensor weight, Tensor bias, int stride, int padding, int groups) -> Tensor")
        .reference(reference::conv2d)
        .cpu(cpu::conv2d)
        .cuda(cuda::conv2d);
    define("conv3d(Tensor x, Tensor weight, Tensor bias, int[] stride, int padding) -> Tensor")
        .reference(reference::conv3d);
    define("temporal_conv(Tensor x, Tensor weight, Tensor bias) -> Tensor")
        .reference(reference::temporalConv)
        .cpu(cpu::temporalConv)
        .cuda(cuda::temporalConv);
    define("dropout(Tensor x, float p, int[] seeds) -> Tensor").reference(reference::dropout);
    define(
        "group_norm(Tensor x, Tensor weight, Tensor bias, int groups, float eps, bool silu, float p, "
        "int[] seeds) -> Tensor")
        .reference(reference::groupNorm)
        .cpu(fused::groupNorm)
        .cuda(cuda::groupNorm)
        .meta(fused::groupNorm);
    define("layer_norm(Tensor x, Tensor weight, Tensor bias, float eps) -> Tensor")
        .reference(reference::layerNorm)
        .cuda(cuda::layerNorm);
    define("rms_norm(Tensor x, Tensor weight, float eps) -> Tensor")
        .reference(reference::rmsNorm)
        .cpu(fused::rmsNorm)
        .cuda(cuda::rmsNorm)
        .meta(fused::rmsNorm);
    define("rms_norm_silu(Tensor x, Tensor weight, float eps) -> Tensor")
        .reference(reference::rmsNormSilu)
        .cuda(cuda::rmsNormSilu);
    define("qk_norm(Tensor x, Tensor weight, float eps, Tensor freqs) -> Tensor")
        .reference(reference::qkNorm)
        .cuda(cuda::qkNorm);
    define("ada_layer_norm(Tensor x, Tensor shift, Tensor scale, float eps) -> Tensor")
        .reference(reference::adaLayerNorm)
        .cpu(fused::adaLayerNorm)
        .cuda(cuda::adaLayerNorm)
        .meta(fused::adaLayerNorm);
    define("gated_residual(Tensor x, Tensor branch, Tensor gate) -> Tensor")
        .reference(reference::gatedResidual)
        .cuda(cuda::gatedResidual);
    define(
        "residual_norm(Tensor x, Tensor branch, Tensor gate, Tensor scale, Tensor shift, bool is_modulation, "
        "float eps) -> (Tensor, Tensor)")
        .reference(reference::residualNorm)
        .cuda(cuda::residualNorm);
    define("apply_rope(Tensor x, Tensor freqs) -> Tensor").reference(reference::applyRope);
    define("gelu(Tensor x) -> Tensor").reference(reference::gelu).cuda(cuda::gelu);
    define("gelu_tanh(Tensor x) -> Tensor")
        .reference(reference::geluTanh)
        .cpu(fused::geluTanh)
        .cuda(cuda::geluTanh)
        .meta(fused::geluTanh);
    define("geglu(Tensor x) -> Tensor")
        .reference(reference::geglu)
        .cpu(fused::geglu)
        .cuda(cuda::geglu)
        .meta(fused::geglu);
    define("attention(Tensor query, Tensor key, Tensor value, Tensor mask, bool causal) -> Tensor")
        .reference(reference::attention)
        .cpu(cpu::attention)
        .cuda(cuda::attention);
    define("patch_loss(Tensor prediction, Tensor patches, Tensor tokens, Tensor eps) -> (Tensor, Tensor)")
        .reference(reference::patchLoss)
        .cuda(cuda::patchLoss);
    define("dequantize_nf4(Tensor packed, Tensor(a!) weight) -> ()")
        .reference(reference::dequantizeNf4)
        .cuda(cuda::dequantizeNf4);
    define(
        "adamw(Tensor(a!)[] params, Tensor(b!)[] grads, Tensor(c!)[] exp_avgs, Tensor(d!)[] exp_avg_sqs, "
        "Tensor(e!)[] steps, Tensor(f!)[] copies, Tensor grad_scale, float lr, float beta1, float beta2, "
        "float eps, float weight_decay) -> ()")
        .reference(reference::adamW)
        .cuda(cuda::adamW);
    define(
        "adamw_8bit(Tensor(a!) param, Tensor grad, Tensor(b!)[] state, int step, float lr, float beta1, "
        "float beta2, float eps, float weight_decay) -> ()")
        .reference(reference::adamW8bit)
        .cpu(cpu::adamW8bit)
        .cuda(cuda::adamW8bit)
        .meta(meta::adamW8bit);
    define("rematerialization_pays(Tensor x) -> bool")
        .reference(reference::rematerializationPays)
        .cpu(fused::supports)
        .meta(fused::supports);
}

namespace {

/// The dispatcher carries seeds as integers.
std::vector<int64_t> seedBits(const std::vector<Seed>& seeds) {
    std::vector<int64_t> bits(seeds.size());
    std::ranges::transform(seeds, bits.begin(), [](Seed seed) { return std::bit_cast<int64_t>(seed); });
    return bits;
}

/// CUDA's attention kernels give the batch and the heads a grid axis of 65,535 each, which the pixels of a
/// large clip overrun.
constexpr int64_t maxGridAxis = 32768;

/// An attention's output takes the same memory however many keys it has, and its arithmetic grows with them.
constexpr int64_t minKeysWorthKeeping = 1024;

/// For `query` [N,L,heads,D]. Flash attention's backward pass also indexes a padded copy of it with 32 bits.
int64_t maxAttentionBatch(const Tensor& query) {
    const auto roundUp = [](int64_t size, int64_t step) { return (size + step - 1) / step * step; };
    const int64_t padded =
        roundUp(query.size(1), 128) * std::min(query.size(2), maxGridAxis) * roundUp(query.size(3), 32);
    return std::clamp<int64_t>(INT32_MAX / padded, 1, maxGridAxis);
}

/// Splits the batch, and then the heads, of [N,L,heads,D] until one launch can take each piece.
Tensor chunkedAttention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                        bool causal) {
    const auto split = [&](int64_t dim, int64_t maskDim, int64_t size) {
        const auto keys = key.split(size, dim);
        const auto values = value.split(size, dim);
        std::vector<Tensor> chunks = query.split(size, dim);
        const auto masks = mask.defined() && mask.size(maskDim) > 1 ? mask.split(size, maskDim)
                                                                    : std::vector(chunks.size(), mask);
        for (size_t i = 0; i < chunks.size(); ++i)
            chunks[i] = chunkedAttention(chunks[i], keys[i], values[i], masks[i], causal);
        return at::cat(chunks, dim);
    };
    if (const int64_t batch = maxAttentionBatch(query); query.size(0) > batch) return split(0, 0, batch);
    if (query.size(2) > maxGridAxis) return split(2, 1, maxGridAxis);
    const auto attend = [&] {
        return callOperator<decltype(reference::attention), "reelsmith::attention">(query, key, value, mask,
                                                                                    causal);
    };
    return key.size(1) >= minKeysWorthKeeping ? keepAttention(attend) : attend();
}

}  // namespace

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
    return callOperator<decltype(reference::linear), "reelsmith::linear">(x, weight, bias);
}

Tensor loraDelta(const Tensor& x, const Tensor& loraA, const Tensor& loraB, double scale) {
    return ops::linear(ops::linear(x, loraA) * scale, loraB);
}

Tensors linears(const Tensor& x, const std::vector<LinearWeights>& layers, double loraScale) {
    return callOperator<decltype(reference::linears), "reelsmith::linears">(x, LinearWeights::flatten(layers),
                                                                            loraScale);
}

Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t stride, int64_t padding,
              int64_t groups) {
    return callOperator<decltype(reference::conv2d), "reelsmith::conv2d">(x, weight, bias, stride, padding,
                                                                          groups);
}

Tensor conv3d(const Tensor& x, const Tensor& weight, const Tensor& bias, at::IntArrayRef stride,
              int64_t padding) {
    return callOperator<decltype(reference::conv3d), "reelsmith::conv3d">(x, weight, bias, stride, padding);
}

Tensor temporalConv(const Tensor& x, const Tensor& weight, const Tensor& bias) {
    return callOperator<decltype(reference::temporalConv), "reelsmith::temporal_conv">(x, weight, bias);
}

Tensor dropout(const Tensor& x, double p, const std::vector<Seed>& seeds) {
    return callOperator<decltype(reference::dropout), "reelsmith::dropout">(x, p, seedBits(seeds));
}

Tensor groupNorm(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t groups, double eps) {
    return callOperator<decltype(reference::groupNorm), "reelsmith::group_norm">(x, weight, bias, groups, eps,
                                                                                 /*silu=*/false, /*p=*/0.0,
                                                                                 at::IntArrayRef());
}

Tensor groupNormSilu(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t groups, double eps,
                     double p, const std::vector<Seed>& seeds) {
    return callOperator<decltype(reference::groupNorm), "reelsmith::group_norm">(x, weight, bias, groups, eps,
                                                                                 /*silu=*/true, p,
                                                                                 seedBits(seeds));
}

Tensor layerNorm(const Tensor& x, const Tensor& weight, const Tensor& bias, double eps) {
    return callOperator<decltype(reference::layerNorm), "reelsmith::layer_norm">(x, weight, bias, eps);
}

Tensor rmsNorm(const Tensor& x, const Tensor& weight, double eps) {
    return callOperator<decltype(reference::rmsNorm), "reelsmith::rms_norm">(x, weight, eps);
}

Tensor rmsNormSilu(const Tensor& x, const Tensor& weight, double eps) {
    return callOperator<decltype(reference::rmsNormSilu), "reelsmith::rms_norm_silu">(x, weight, eps);
}

Tensor qkNorm(const Tensor& x, const Tensor& weight, double eps, const Tensor& freqs) {
    return callOperator<decltype(reference::qkNorm), "reelsmith::qk_norm">(x, weight, eps, freqs);
}

Tensor adaLayerNorm(const Tensor& x, const Tensor& shift, const Tensor& scale, double eps) {
    return callOperator<decltype(reference::adaLayerNorm), "reelsmith::ada_layer_norm">(x, shift, scale, eps);
}

Tensor gatedResidual(const Tensor& x, const Tensor& branch, const Tensor& gate) {
    return callOperator<decltype(reference::gatedResidual), "reelsmith::gated_residual">(x, branch, gate);
}

std::tuple<Tensor, Tensor> residualNorm(const Residual& residual, const NormWeights& norm) {
    return callOperator<decltype(reference::residualNorm), "reelsmith::residual_norm">(
        residual.x, residual.branch, residual.gate, norm.scale, norm.shift, norm.isModulation, norm.eps);
}

Tensor applyRope(const Tensor& x, const Tensor& freqs) {
    return callOperator<decltype(reference::applyRope), "reelsmith::apply_rope">(x, freqs);
}

Tensor gelu(const Tensor& x) {
    return callOperator<decltype(reference::gelu), "reelsmith::gelu">(x);
}

Tensor geluTanh(const Tensor& x) {
    return callOperator<decltype(reference::geluTanh), "reelsmith::gelu_tanh">(x);
}

Tensor geglu(const Tensor& x) {
    return callOperator<decltype(reference::geglu), "reelsmith::geglu">(x);
}

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, int64_t headSize,
                 const AttentionOptions& options) {
    const auto heads = [&](const Tensor& x) { return x.reshape({x.size(0), x.size(1), -1, headSize}); };
    return chunkedAttention(heads(query), heads(key), heads(value), options.mask, options.causal)
        .reshape_as(query);
}

// Whole numbers sum exactly, so a flat patch gives zeros, and not magnified rounding errors.
std::tuple<Tensor, Tensor> patchStatistics(const Tensor& patches, const Tensor& eps) {
    const auto pixels = static_cast<double>(patches.size(-1));
    const Tensor mean = patches.mean(-1, true);
    return {mean, at::linalg_vector_norm(patches - mean, 2, -1, true) / std::sqrt(pixels - 1) + eps};
}

std::tuple<Tensor, Tensor> patchLoss(const Tensor& prediction, const Tensor& patches, const Tensor& tokens,
                                     const Tensor& eps) {
    return callOperator<decltype(reference::patchLoss), "reelsmith::patch_loss">(prediction, patches, tokens,
                                                                                 eps);
}

void dequantizeNf4(const Tensor& packed, const Tensor& weight) {
    TORCH_CHECK(packed.nbytes() == static_cast<size_t>(nf4::packedBytes(weight.numel())),
                "4-bit codes are for a weight of another size");
    callOperator<decltype(reference::dequantizeNf4), "reelsmith::dequantize_nf4">(packed, weight);
}

void adamW(const AdamWTensors& tensors, const Tensor& gradScale, double lr, double beta1, double beta2,
           double eps, double weightDecay) {
    callOperator<decltype(reference::adamW), "reelsmith::adamw">(
        tensors.params, tensors.grads, tensors.expAvgs, tensors.expAvgSqs, tensors.steps, tensors.copies,
        gradScale, lr, beta1, beta2, eps, weightDecay);
}

void adamW8bit(const Tensor& param, const Tensor& grad, at::TensorList state, int64_t step, double lr,
               double beta1, double beta2, double eps, double weightDecay) {
    callOperator<decltype(reference::adamW8bit), "reelsmith::adamw_8bit">(param, grad, state, step, lr, beta1,
                                                                          beta2, eps, weightDecay);
}

bool rematerializationPays(const Tensor& x) {
    return callOperator<decltype(reference::rematerializationPays), "reelsmith::rematerialization_pays">(x);
}

}  // namespace reelsmith::ops
