#include "trainer/models/videomae/video_mae.h"

#include "trainer/nn/checkpoint.h"
#include "trainer/ops/autocast.h"
#include "trainer/ops/ops.h"
#include "trainer/weights/transfer.h"

namespace reelsmith {
namespace {

Init xavier(int64_t in, int64_t out) {
    return {.std = std::sqrt(2 / static_cast<double>(in + out)), .distribution = Init::Distribution::Uniform};
}

Linear xavierLinear(const Weights& w, int64_t in, int64_t out) {
    return {w, in, out, {.init = xavier(in, out)}};
}

/// Initialised as a third of the original's fused qkv layer.
Linear qkvLinear(const Weights& w, int64_t width, bool bias) {
    return {w, width, width, {.bias = bias, .init = xavier(width, 3 * width)}};
}

/// PyTorch's default for a layer with this fan-in.
Init uniformFor(int64_t inputs) {
    return {.std = Init::forFanIn(inputs).std, .distribution = Init::Distribution::Uniform};
}

std::optional<LayerNorm> encoderNormOf(const Weights& w, const VideoMaeConfig& config) {
    if (!config.encoderNorm) return std::nullopt;
    return LayerNorm(w, config.encoder.width, config.eps);
}

/// The tensors between the two stacks count as one layer.
Weights markEncoderToDecoder(const Weights& root) {
    Weights encoderToDecoder = root / "encoder_to_decoder";
    root.set().layout.addLayer(
        {root.prefix() + "videomae.layernorm.", encoderToDecoder.prefix(), root.prefix() + "mask_token"});
    return encoderToDecoder;
}

}  // namespace

VideoMaeForPreTraining::Layer::Layer(const Weights& w, const VideoMaeConfig::Stack& stack, double eps,
                                     int64_t index)
    : layernormBefore_(w / "layernorm_before", stack.width, eps),
      attention_({.query = qkvLinear(w / "attention.attention.query", stack.width, true),
                  .key = qkvLinear(w / "attention.attention.key", stack.width, false),
                  .value = qkvLinear(w / "attention.attention.value", stack.width, true),
                  .out = xavierLinear(w / "attention.output.dense", stack.width, stack.width)},
                 stack.width / stack.heads),
      layernormAfter_(w / "layernorm_after", stack.width, eps),
      intermediateDense_(xavierLinear(w / "intermediate.dense", stack.width, stack.mlpWidth)),
      outputDense_(xavierLinear(w / "output.dense", stack.mlpWidth, stack.width)),
      dropPathRatio_(static_cast<double>(index) / static_cast<double>(std::max<int64_t>(stack.depth - 1, 1))),
      name_(w.prefix()) {
    w.markBlock();
}

Tensor VideoMaeForPreTraining::Layer::dropPathScales(const DropoutArgs& dropPath, std::string_view branch,
                                                     Device device) const {
    const double rate = dropPath.dropout * dropPathRatio_;
    if (rate == 0) return {};
    std::vector<float> scales;
    scales.reserve(dropPath.seeds.size());
    for (const Seed seed : dropPath.seeds)
        scales.push_back((seed / name_ / branch).uniform() < rate ? 0 : static_cast<float>(1 / (1 - rate)));
    return toDevice(at::tensor(scales), device).view({-1, 1, 1});
}

Tensor VideoMaeForPreTraining::Layer::operator()(const Tensor& x, const DropoutArgs& dropPath,
                                                 int64_t first) const {
    const Tensors inputs{x, dropPathScales(dropPath, "attention", x.device()),
                         dropPathScales(dropPath, "mlp", x.device())};
    return checkpointBlock(inputs, [this, first](const Tensors& in) {
        ResidualStream stream(in[0]);
        const Tensor normed = layernormBefore_(stream).value();
        if (first > 0) stream = ResidualStream(stream.value().slice(1, first));
        stream.add(first > 0 ? attention_(normed.slice(1, first).contiguous(), normed) : attention_(normed),
                   in[1]);
        const Tensor inner = ops::gelu(intermediateDense_(layernormAfter_(stream).value()));
        return stream.finish(std::cref(outputDense_), DeferredTensor(inner), in[2]);
    });
}

Tensor VideoMaeForPreTraining::SinusoidTable::operator()(const Tensor& tokens, int64_t count) const {
    if (!table_.defined() || table_.size(0) < count || table_.device() != tokens.device()) {
        const Tensor frequencies = at::pow(1e-4, at::arange(0, width_, 2, at::kDouble) / width_);
        const Tensor angles = at::arange(count, at::kDouble).unsqueeze(1) * frequencies;
        const Tensor pairs = at::stack({angles.sin(), angles.cos()}, 2).flatten(1);
        table_ = toDevice(pairs.narrow(1, 0, width_).to(at::kFloat), tokens.device());
    }
    return ops::toResidualDtype(table_).index({tokens});
}

std::vector<VideoMaeForPreTraining::Layer> VideoMaeForPreTraining::makeLayers(
    const Weights& w, const VideoMaeConfig::Stack& stack, double eps) {
    std::vector<Layer> layers;
    layers.reserve(stack.depth);
    for (int64_t i = 0; i < stack.depth; ++i) layers.emplace_back((w / i).asNextLayer(), stack, eps, i);
    return layers;
}

VideoMaeForPreTraining::VideoMaeForPreTraining(const Weights& root, const VideoMaeConfig& config)
    : projectionWeight_(
          root.matmulWeight("videomae.embeddings.patch_embeddings.projection.weight",
                            {config.encoder.width, 3, config.tubelet, config.patch, config.patch},
                            uniformFor(3 * config.patchPixels()))),
      projectionBias_(root.parameter("videomae.embeddings.patch_embeddings.projection.bias",
                                     {config.encoder.width}, uniformFor(3 * config.patchPixels()))),
      encoderLayers_(makeLayers(root / "videomae.encoder.layer", config.encoder, config.eps)),
      layernorm_(encoderNormOf(root / "videomae.layernorm", config)),
      encoderToDecoder_(markEncoderToDecoder(root), config.encoder.width, config.decoder.width,
                        {.bias = false, .init = uniformFor(config.encoder.width)}),
      maskToken_(root.parameter("mask_token", {1, 1, config.decoder.width},
                                {.std = 0.02, .distribution = Init::Distribution::TruncatedNormal})),
      decoderLayers_(makeLayers(root / "decoder.decoder_layers", config.decoder, config.eps)),
      decoderNorm_(root / "decoder.norm", config.decoder.width, config.lastEps),
      decoderHead_(xavierLinear(root / "decoder.head", config.decoder.width, 3 * config.patchPixels())),
      encoderPositions_(config.encoder.width),
      decoderPositions_(config.decoder.width) {
    (root / "decoder.head").asNextLayer({root / "decoder.norm"});
}

Tensor VideoMaeForPreTraining::operator()(const Tensor& patches, const TokenMask& mask,
                                          const DropoutArgs& dropPath) const {
    const int64_t visible = mask.visible.size(1);
    const int64_t count = visible + mask.hidden.size(1);
    // A convolution whose stride is its kernel is a product with each patch, so hidden ones need no work.
    Tensor x = ops::linear(patches.flatten(2), (*projectionWeight_).flatten(1), *projectionBias_);
    x = x + encoderPositions_(mask.visible, count);
    for (const Layer& layer : encoderLayers_) x = layer(x, dropPath);

    ResidualStream encoded(x);
    x = encoderToDecoder_(layernorm_ ? (*layernorm_)(encoded).value() : x) +
        decoderPositions_(mask.visible, count);
    x = at::cat({x, ops::toResidualDtype(*maskToken_) + decoderPositions_(mask.hidden, count)}, 1);
    for (const Layer& layer : decoderLayers_)
        x = layer(x, dropPath, &layer == &decoderLayers_.back() ? visible : 0);
    ResidualStream decoded(x);
    return decoderHead_(decoderNorm_(decoded).value()).unflatten(2, {-1, 3}).transpose(2, 3);
}

}  // namespace reelsmith
