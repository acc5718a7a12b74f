#include "trainer/nn/layers.h"

#include "trainer/base/errors.h"
#include "trainer/ops/ops.h"
#include "trainer/weights/forward_context.h"

namespace reelsmith {
namespace {

Init defaultInit(InitMode initMode, int64_t fanIn) {
    return initMode == InitMode::Zero ? Init::zeros() : Init::forFanIn(fanIn);
}

Parameter declareConvWeight(const Weights& w, int64_t inPerGroup, int64_t out, const ConvOptions& options) {
    const Shape shape{out, inPerGroup, options.kernel, options.kernel};
    const Init init =
        options.init.value_or(defaultInit(options.initMode, inPerGroup * options.kernel * options.kernel));
    return options.keepInFp32 ? w.parameter("weight", shape, init) : w.matmulWeight("weight", shape, init);
}

/// In place, since a layer's output `y` is among the largest tensors of a preview.
void addAdapter(const Tensor& y, const Tensor& x, const FrozenDelta::Adapter& adapter) {
    const at::ScalarType dtype = y.scalar_type();
    const Tensor reduced = ops::linear(x, adapter.down.to(x.scalar_type())).to(dtype);
    y.view({-1, y.size(-1)})
        .addmm_(reduced.reshape({-1, reduced.size(-1)}), adapter.up.to(dtype).t(), /*beta=*/1, adapter.scale);
}

}  // namespace

Linear::Linear(const Weights& w, int64_t in, int64_t out, Options options)
    : weight_(w.matmulWeight("weight", options.asConvolution ? Shape{out, in, 1, 1} : Shape{out, in},
                             std::move(options.init).value_or(defaultInit(options.initMode, in)))),
      bias_(options.bias ? w.parameter("bias", {out}, Init::zeros()) : Parameter()),
      loraDropout_(w) {
    const LoraConfig& lora = w.set().lora;
    if (lora.rank == 0 || !lora.targets(w.prefix())) return;
    loraA_ = w.loraWeight(loraA, {lora.rank, in}, Init::forFanIn(in));
    loraB_ = w.loraWeight(loraB, {out, lora.rank}, Init::zeros());
    loraOwner_ = &w.set();
}

Tensor Linear::operator()(const Tensor& x) const {
    return applyAll({this}, x)[0];
}

bool Linear::dropsOut() const {
    return loraOwner_ != nullptr && loraOwner_->lora.dropout > 0 &&
           std::ranges::count(ForwardContext::current().training, loraOwner_) > 0;
}

Tensors Linear::applyAll(std::initializer_list<const Linear*> layers, const Tensor& x) {
    std::vector<ops::LinearWeights> all;
    double loraScale = 1;
    for (const Linear* layer : layers) {
        const Tensor weight = layer->weight_.withoutFrozenAdapters();
        all.push_back({weight.dim() == 2 ? weight : weight.flatten(1), *layer->bias_});
        if (layer->loraOwner_ == nullptr || layer->dropsOut()) continue;
        all.back().loraA = *layer->loraA_;
        all.back().loraB = *layer->loraB_;
        loraScale = layer->loraOwner_->lora.scale;
    }
    Tensors outputs = ops::linears(x, all, loraScale);

    for (size_t i = 0; const Linear* layer : layers) {
        Tensor& y = outputs[i++];
        for (const FrozenDelta::Adapter& adapter : layer->weight_.frozenAdapters()) addAdapter(y, x, adapter);
        if (!layer->dropsOut()) continue;
        // With dropout an adapter has its own input, and its second product reads the values of its first.
        ForwardContext::State state = ForwardContext::current();
        state.needsValues = true;
        const ForwardContext context(state);
        const LoraConfig& lora = layer->loraOwner_->lora;
        const std::vector<Seed>& seeds = state.dropoutSeeds;
        const Tensor input = layer->loraDropout_(x.reshape({std::ssize(seeds), -1}), {lora.dropout, seeds});
        y = y.add(ops::loraDelta(input.view(x.sizes()), *layer->loraA_, *layer->loraB_, lora.scale));
    }
    return outputs;
}

Conv2d::Conv2d(const Weights& w, int64_t in, int64_t out, const ConvOptions& options)
    : weight_(declareConvWeight(w, in / options.groups, out, options)),
      bias_(options.bias ? w.parameter("bias", {out}, Init::zeros()) : Parameter()),
      options_(options) {}

Tensor Conv2d::operator()(const Tensor& x) const {
    return ops::conv2d(x, *weight_, *bias_, options_.stride, options_.padding, options_.groups);
}

TemporalConv::TemporalConv(const Weights& w, int64_t width, InitMode initMode)
    : weight_(w.matmulWeight("weight", {width, width, 3, 1, 1}, defaultInit(initMode, 3 * width))),
      bias_(w.parameter("bias", {width}, Init::zeros())) {}

Tensor TemporalConv::operator()(const Tensor& clip) const {
    return ops::temporalConv(clip, *weight_, *bias_);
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

Tensor GroupNorm::operator()(const Tensor& x) const {
    return overImages(x, [&](const Tensor& images) {
        return ops::groupNorm(images, *weight_, *bias_, options_.groups, options_.eps);
    });
}

Tensor GroupNormSiLU::operator()(const Tensor& x, const DropoutArgs& args) const {
    const double p = dropout_ ? args.dropout : 0;
    return overImages(x, [&](const Tensor& images) {
        return ops::groupNormSilu(images, *weight_, *bias_, options_.groups, options_.eps, p,
                                  p > 0 ? dropout_->seeds(args) : std::vector<Seed>());
    });
}

LayerNorm::LayerNorm(const Weights& w, int64_t width, double eps)
    : weight_(w.parameter("weight", {width}, Init::ones())),
      bias_(w.parameter("bias", {width}, Init::zeros())),
      eps_(eps) {}

Tensor LayerNorm::operator()(const Tensor& x) const {
    return ops::layerNorm(x, *weight_, *bias_, eps_);
}

DeferredTensor LayerNorm::operator()(ResidualStream& x) const {
    return x.normalized([this] { return ops::NormWeights{*weight_, *bias_, /*isModulation=*/false, eps_}; });
}

RMSNorm::RMSNorm(const Weights& w, int64_t width, double eps, bool zeroCentered)
    : weight_(w.parameter("weight", {width}, zeroCentered ? Init::zeros() : Init::ones())),
      eps_(eps),
      zeroCentered_(zeroCentered) {}

Tensor RMSNorm::operator()(const Tensor& x) const {
    return ops::rmsNorm(x, scale(), eps_);
}

Tensor RMSNorm::qkNorm(const Tensor& x, const Tensor& freqs) const {
    return ops::qkNorm(x, scale(), eps_, freqs);
}

std::vector<Seed> Dropout::seeds(const DropoutArgs& args) const {
    std::vector<Seed> seeds = args.seeds;
    for (Seed& seed : seeds) seed = seed / name_;
    return seeds;
}

Tensor Dropout::operator()(const Tensor& x, const DropoutArgs& args) const {
    return ops::dropout(x, args.dropout, seeds(args));
}

}  // namespace reelsmith
