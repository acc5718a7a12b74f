#include "trainer/ops/reference.h"

#include <ATen/core/grad_mode.h>

#include <bit>

#include "trainer/ops/adamw_8bit.h"
#include "trainer/ops/autocast.h"
#include "trainer/ops/layout.h"
#include "trainer/ops/nf4.h"
#include "trainer/ops/ops.h"
#include "trainer/weights/transfer.h"

namespace reelsmith::ops::reference {
namespace {

Tensor affineGroupNorm(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t groups,
                       double eps) {
    const auto normalize = [&](const Tensor& scale, const Tensor& shift) {
        return applyAsNchw(x.to(at::kFloat), [&](const Tensor& images) {
            return at::group_norm(images, groups, scale, shift, eps);
        });
    };
    // With channels last, LibTorch's backward pass on the CPU crashes unless the input wants a gradient too.
    const bool trains = at::GradMode::is_enabled() && (weight.requires_grad() || bias.requires_grad());
    if (trains && x.is_cpu() && !x.requires_grad()) return at::addcmul(bias, normalize({}, {}), weight);
    return normalize(weight, bias);
}

Tensor codebookTensor(at::ArrayRef<float> entries, const Tensor& codes) {
    return at::tensor(entries).to(codes.device());
}

/// Flat, in fp32.
Tensor dequantize(const Tensor& codes, const Tensor& absmax, const adamw8bit::Codebook& book) {
    return codebookTensor(book.values, codes).index({codes.flatten().to(at::kLong)}) *
           absmax.repeat_interleave(adamw8bit::blockSize).narrow(0, 0, codes.numel());
}

void quantize(const Tensor& values, const Tensor& codes, const Tensor& absmax,
              const adamw8bit::Codebook& book) {
    const int64_t padding = absmax.numel() * adamw8bit::blockSize - values.numel();
    const Tensor blocks = at::constant_pad_nd(values, {0, padding}).view({-1, adamw8bit::blockSize});
    absmax.copy_(blocks.abs().amax(1));
    const Tensor scaled = blocks * absmax.clamp_min(adamw8bit::minAbsmax).reciprocal().unsqueeze(1);
    const Tensor nearest = at::bucketize(scaled, codebookTensor(book.bounds, codes).slice(0, 1));
    codes.view(-1).copy_(nearest.flatten().narrow(0, 0, values.numel()));
}

}  // namespace

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
    return at::linear(x, weight, bias);
}

Tensors linears(const Tensor& x, at::TensorList parameters, double loraScale) {
    Tensors outputs;
    for (const auto& [weight, bias, loraA, loraB] : LinearWeights::unflatten(parameters)) {
        const Tensor y = ops::linear(x, weight, bias);
        outputs.push_back(loraA.defined() ? y.add(loraDelta(x, loraA, loraB, loraScale)) : y);
    }
    return outputs;
}

Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t stride, int64_t padding,
              int64_t groups) {
    return applyAsNchw(x, [&](const Tensor& images) {
        return at::conv2d(images, weight, bias, stride, padding, 1, groups);
    });
}

// A kernel of one frame takes ATen's 2-D path, which is much faster.
Tensor conv3d(const Tensor& x, const Tensor& weight, const Tensor& bias, at::IntArrayRef stride,
              int64_t padding) {
    if (weight.dim() == 5 && weight.size(2) > 1)
        return at::conv3d(x.contiguous().movedim(4, 1), weight, bias, stride, {0, padding, padding})
            .movedim(1, 4);
    return applyAsNchw(x, [&](const Tensor& images) {
        return at::conv2d(images, weight.dim() == 5 ? weight.squeeze(2) : weight, bias, stride.slice(1),
                          padding);
    });
}

// As a 2-D convolution of an image that is F high and H*W wide, which avoids ATen's slow 3-D path.
Tensor temporalConv(const Tensor& x, const Tensor& weight, const Tensor& bias) {
    const auto convolve = [&](const Tensor& images) {
        return at::conv2d(images, weight.squeeze(-1), bias, 1, at::IntArrayRef{1, 0});
    };
    return applyAsNchw(x.flatten(2, 3), convolve).unflatten(2, x.sizes().slice(2, 2));
}

Tensor dropout(const Tensor& x, double p, at::IntArrayRef seeds) {
    if (p == 0) return x;
    const Tensor keep =
        at::empty(x.sizes(), x.options().dtype(at::kBool));  // a byte each, saved for backward
    for (int64_t sample = 0; sample < x.size(0); ++sample) {
        const auto generator = makeGenerator(std::bit_cast<Seed>(seeds.at(sample)), x.device());
        keep[sample].copy_(at::rand(x.sizes().slice(1), generator, at::device(x.device())) >= p);
    }
    return x * keep / (1 - p);
}

Tensor groupNorm(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t groups, double eps,
                 bool silu, double p, at::IntArrayRef seeds) {
    Tensor y = affineGroupNorm(x, weight, bias, groups, eps);
    if (silu) y = at::silu(y);
    return dropout(y, p, seeds);
}

Tensor layerNorm(const Tensor& x, const Tensor& weight, const Tensor& bias, double eps) {
    return at::layer_norm(x.to(at::kFloat), {x.size(-1)}, weight, bias, eps);
}

Tensor rmsNorm(const Tensor& x, const Tensor& weight, double eps) {
    return at::rms_norm(x.to(at::kFloat), {x.size(-1)}, weight, eps);
}

Tensor rmsNormSilu(const Tensor& x, const Tensor& weight, double eps) {
    return at::silu(ops::rmsNorm(x, weight, eps));
}

Tensor qkNorm(const Tensor& x, const Tensor& weight, double eps, const Tensor& freqs) {
    Tensor y = ops::rmsNorm(x, weight, eps);
    if (freqs.defined())
        y = ops::applyRope(y.flatten(1, -2).unflatten(2, {-1, 2 * freqs.size(-1)}), freqs).reshape_as(x);
    return toAutocastDtype(y);
}

Tensor adaLayerNorm(const Tensor& x, const Tensor& shift, const Tensor& scale, double eps) {
    return at::addcmul(shift, at::layer_norm(x.to(at::kFloat), {x.size(-1)}, {}, {}, eps), scale + 1);
}

Tensor gatedResidual(const Tensor& x, const Tensor& branch, const Tensor& gate) {
    return (gate.defined() ? at::addcmul(x, branch, gate) : x + branch).to(x.scalar_type());
}

std::tuple<Tensor, Tensor> residualNorm(const Tensor& x, const Tensor& branch, const Tensor& gate,
                                        const Tensor& scale, const Tensor& shift, bool isModulation,
                                        double eps) {
    const Tensor sum = branch.defined() ? ops::gatedResidual(x, branch, gate) : x;
    // Cast once, or autocast would save a copy for each product that reads it.
    return {sum, toAutocastDtype(isModulation ? ops::adaLayerNorm(sum, shift, scale, eps)
                                              : ops::layerNorm(sum, scale, shift, eps))};
}

Tensor applyRope(const Tensor& x, const Tensor& freqs) {
    return at::view_as_real(at::view_as_complex(x.to(at::kFloat).unflatten(3, {-1, 2})) * freqs).flatten(3);
}

Tensor gelu(const Tensor& x) {
    return at::gelu(x);
}

Tensor geluTanh(const Tensor& x) {
    return at::gelu(x, "tanh");
}

Tensor geglu(const Tensor& x) {
    const auto halves = x.chunk(2, -1);
    return halves[0] * at::gelu(halves[1].contiguous());  // strided GELU is not vectorised
}

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                 bool causal) {
    return at::scaled_dot_product_attention(query.transpose(1, 2), key.transpose(1, 2), value.transpose(1, 2),
                                            mask.defined() ? std::optional(mask) : std::nullopt, 0.0, causal)
        .transpose(1, 2);
}

std::tuple<Tensor, Tensor> patchLoss(const Tensor& prediction, const Tensor& patches, const Tensor& tokens,
                                     const Tensor& eps) {
    const Tensor clips = at::arange(tokens.size(0), tokens.options()).unsqueeze(1);
    Tensor targets = patches.index({clips, tokens}).to(at::kFloat);
    const auto [mean, stdDev] = patchStatistics(targets, eps);
    targets.sub_(mean).div_(stdDev);
    const Tensor zeroLoss = at::linalg_vector_norm(targets, 2, -1).square().mean() / targets.size(-1);
    return {(prediction.to(at::kFloat) - targets).square().mean(), zeroLoss};
}

void dequantizeNf4(const Tensor& packed, const Tensor& weight) {
    const Tensor levels = at::tensor(at::ArrayRef(nf4::levels));
    const Tensor levelsOfByte = toDevice(at::cartesian_prod({levels, levels}), weight.device());  // [256,2]
    const int64_t step = nf4::chunkElements(weight.device());
    const Tensors chunks = weight.view(-1).split(step);
    const Tensors packedChunks = packed.view({-1, nf4::blockBytes}).split(step / nf4::blockSize);
    for (size_t i = 0; i < chunks.size(); ++i) {
        const Tensor bytes = packedChunks[i].slice(1, 0, nf4::codeBytes).to(at::kInt).flatten();
        const Tensor absmax = packedChunks[i].view(at::kFloat).slice(1, -1);
        const Tensor values = levelsOfByte.index_select(0, bytes).view({-1, nf4::blockSize}).mul_(absmax);
        chunks[i].copy_(values.view(-1).narrow(0, 0, chunks[i].numel()));
    }
}

void adamW(at::TensorList params, at::TensorList grads, at::TensorList expAvgs, at::TensorList expAvgSqs,
           at::TensorList steps, at::TensorList copies, const Tensor& gradScale, double lr, double beta1,
           double beta2, double eps, double weightDecay) {
    const at::NoGradGuard noGrad;
    if (gradScale.defined()) at::_foreach_mul_(grads, gradScale);
    at::_foreach_add_(steps, 1);
    at::_fused_adamw_(params, grads, expAvgs, expAvgSqs, {}, steps, lr, beta1, beta2, weightDecay, eps,
                      /*amsgrad=*/false, /*maximize=*/false);
    for (size_t i = 0; i < params.size(); ++i) {
        if (copies[i].defined()) copies[i].copy_(params[i].view(copies[i].sizes()));
    }
}

void adamW8bit(const Tensor& param, const Tensor& grad, at::TensorList state, int64_t step, double lr,
               double beta1, double beta2, double eps, double weightDecay) {
    const at::NoGradGuard noGrad;
    const adamw8bit::Codebook& signedBook = adamw8bit::codebook(/*isSigned=*/true);
    const adamw8bit::Codebook& unsignedBook = adamw8bit::codebook(/*isSigned=*/false);
    const Tensor expAvg = dequantize(state[0], state[2], signedBook).lerp(grad.flatten(), 1 - beta1);
    const Tensor expAvgSq =
        dequantize(state[1], state[3], unsignedBook).lerp(grad.flatten().square(), 1 - beta2);
    const auto biasCorrection = [&](double beta) { return 1 - std::pow(beta, static_cast<double>(step)); };
    const Tensor denominator = (expAvgSq / biasCorrection(beta2)).sqrt() + eps;
    param.view(-1).mul_(1 - lr * weightDecay).addcdiv_(expAvg, denominator, -lr / biasCorrection(beta1));
    quantize(expAvg, state[0], state[2], signedBook);
    quantize(expAvgSq, state[1], state[3], unsignedBook);
}

// The references save their own intermediates, so freeing their results gains little.
bool rematerializationPays(const Tensor& /*x*/) {
    return false;
}

}  // namespace reelsmith::ops::reference
