#include "trainer/nn/layers.h"

#include <ATen/core/grad_mode.h>

#include "trainer/base/errors.h"
#include "trainer/ops/cpu/blas.h"
#include "trainer/ops/cpu/convolution.h"
#include "trainer/ops/cpu/fused.h"
#include "trainer/ops/cpu/linear.h"
#include "trainer/weights/forward_context.h"

namespace reelsmith {
namespace {

Init startingAt(InitMode initMode, int64_t inputs) {
    return initMode == InitMode::Zero ? Init::zeros() : Init::forFanIn(inputs);
}

}  // namespace

Linear::Linear(const Weights& w, int64_t in, int64_t out, Options options)
    : weight_(w.matmulWeight("weight", options.asConvolution ? Shape{out, in, 1, 1} : Shape{out, in},
                             std::move(options.init).value_or(startingAt(options.initMode, in)))),
      bias_(options.bias ? w.parameter("bias", {out}, Init::zeros()) : Parameter()),
      dropout_(w) {
    const LoraConfig& lora = w.set().lora;
    if (lora.rank == 0 || !lora.targets(w.prefix())) return;
    down_ = w.loraWeight(loraA, {lora.rank, in}, Init::forFanIn(in));
    up_ = w.loraWeight(loraB, {out, lora.rank}, Init::zeros());
    adapted_ = &w.set();
}

Tensor Linear::operator()(const Tensor& x) const {
    const Tensor& weight = *weight_;
    Tensor y = linearProduct(x, weight.dim() == 2 ? weight : weight.flatten(1), *bias_);
    if (adapted_ == nullptr) return y;
    const LoraConfig& lora = adapted_->lora;
    const ForwardContext::State& context = ForwardContext::current();
    Tensor input = x;
    if (lora.dropout > 0 && std::ranges::count(context.training, adapted_) > 0) {
        const std::vector<Seed>& seeds = context.dropoutSeeds;
        input = dropout_(x.reshape({std::ssize(seeds), -1}), {lora.dropout, seeds}).view(x.sizes());
    }
    return y.add(linearProduct(linearProduct(input, *down_) * lora.scale, *up_));
}

Conv2d::Conv2d(const Weights& w, int64_t in, int64_t out, ConvOptions options)
    : weight_(w.matmulWeight("weight", {out, in, options.kernel, options.kernel},
                             startingAt(options.initMode, in * options.kernel * options.kernel))),
      bias_(w.parameter("bias", {out}, Init::zeros())),
      options_(options) {}

Tensor Conv2d::operator()(const Tensor& x) const {
    if (suitsCpuKernels(x))
        return cpuConvolution(x, *weight_, *bias_, {options_.stride, {options_.padding, options_.padding}});
    return applyAsNchw(x, [&](const Tensor& images) {
        return at::conv2d(images, *weight_, *bias_, options_.stride, options_.padding);
    });
}

TemporalConv::TemporalConv(const Weights& w, int64_t width, InitMode initMode)
    : weight_(w.matmulWeight("weight", {width, width, 3, 1, 1}, startingAt(initMode, 3 * width))),
      bias_(w.parameter("bias", {width}, Init::zeros())) {}

// As a 2-D convolution of an image that is F high and H*W wide, which avoids ATen's slow 3-D path.
Tensor TemporalConv::operator()(const Tensor& clip) const {
    if (suitsCpuKernels(clip))
        return cpuConvolution(clip, *weight_, *bias_, {.padding = {1, 0}, .widthAxes = 2});
    const auto convolve = [&](const Tensor& sheets) {
        return at::conv2d(sheets, (*weight_).squeeze(-1), *bias_, 1, at::IntArrayRef{1, 0});
    };
    return applyAsNchw(clip.flatten(2, 3), convolve).reshape_as(clip);
}

GroupNorm::GroupNorm(const Weights& w, int64_t width, GroupNormOptions options)
    : weight_(w.parameter("weight", {width}, Init::ones())),
      bias_(w.parameter("bias", {width}, Init::zeros())),
      options_(options) {
    if (width % options.groups != 0) {
        throw BadInput("{}weight has {} channels, which do not divide into {} groups", w.prefix(), width,
                       options.groups);
    }
}

// In fp32 under any autocast, as CUDA's does by itself: variances lose too much in 16 bits.
Tensor GroupNorm::perFrame(const Tensor& x) const {
    if (suitsFusing(x))
        return fusedGroupNorm(x.flatten(-3, -2).flatten(0, -3), *weight_, *bias_,
                              {options_.groups, options_.eps})
            .view(x.sizes());
    const auto normalise = [&](const Tensor& weight, const Tensor& bias) {
        return applyAsNchw(x.to(at::kFloat), [&](const Tensor& images) {
            return at::group_norm(images, options_.groups, weight, bias, options_.eps);
        });
    };
    // With channels last, LibTorch's backward pass on the CPU crashes unless the input wants a gradient too.
    const bool trains =
        at::GradMode::is_enabled() && ((*weight_).requires_grad() || (*bias_).requires_grad());
    if (trains && x.is_cpu() && !x.requires_grad()) return at::addcmul(*bias_, normalise({}, {}), *weight_);
    return normalise(*weight_, *bias_);
}

Tensor GroupNorm::perClip(const Tensor& clip) const {
    return perFrame(clip.flatten(1, 2)).reshape_as(clip);
}

Tensor GroupNorm::activated(const Tensor& x, const Dropout* dropout, const DropoutArgs& pass) const {
    const bool drops = dropout != nullptr && pass.dropout > 0;
    if (!suitsFusing(x)) {
        Tensor y = at::silu((*this)(x));
        return drops ? (*dropout)(y, pass) : y;
    }
    const FusedNorm options{options_.groups, options_.eps, /*silu=*/true, drops ? pass.dropout : 0,
                            drops ? dropout->seeds(pass) : std::vector<Seed>()};
    const Tensor images = options_.pooled ? x.flatten(1, -2) : x.flatten(-3, -2).flatten(0, -3);
    return fusedGroupNorm(images, *weight_, *bias_, options).view(x.sizes());
}

LayerNorm::LayerNorm(const Weights& w, int64_t width, double eps)
    : weight_(w.parameter("weight", {width}, Init::ones())),
      bias_(w.parameter("bias", {width}, Init::zeros())),
      eps_(eps) {}

Tensor LayerNorm::operator()(const Tensor& x) const {
    return at::layer_norm(x.to(at::kFloat), {x.size(-1)}, *weight_, *bias_, eps_);
}

RMSNorm::RMSNorm(const Weights& w, int64_t width, double eps, bool zeroCentered)
    : weight_(w.parameter("weight", {width}, zeroCentered ? Init::zeros() : Init::ones())),
      eps_(eps),
      lessOne_(zeroCentered) {}

Tensor RMSNorm::operator()(const Tensor& x) const {
    const Tensor scale = lessOne_ ? *weight_ + 1 : *weight_;
    if (suitsFusing(x)) return fusedRowNorm(x, scale, {}, Centring::None, eps_);
    return at::rms_norm(x.to(at::kFloat), {x.size(-1)}, scale, eps_);
}

std::vector<Seed> Dropout::seeds(const DropoutArgs& pass) const {
    std::vector<Seed> own = pass.seeds;
    for (Seed& seed : own) seed = seed / name_;
    return own;
}

Tensor Dropout::operator()(const Tensor& x, const DropoutArgs& pass) const {
    if (pass.dropout == 0) return x;
    const Tensor keep = at::empty(x.sizes(), x.options().dtype(at::kBool));  // a byte each, kept for backward
    for (int64_t sample = 0; sample < x.size(0); ++sample) {
        const auto generator = makeGenerator(pass.seeds.at(sample) / name_, x.device());
        keep[sample].copy_(at::rand(x.sizes().slice(1), generator, at::device(x.device())) >= pass.dropout);
    }
    return x * keep / (1 - pass.dropout);
}

}  // namespace reelsmith
