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

Linear linear(const Weights& w, int64_t in, int64_t out) {
    return {w, in, out, {.init = xavier(in, out)}};
}

/// Starts as a third of the one layer that the original has for queries, keys and values.
Linear projection(const Weights& w, int64_t width, bool bias) {
    return {w, width, width, {.bias = bias, .init = xavier(width, 3 * width)}};
}

/// PyTorch's default for a layer with this many inputs per output.
Init uniformFor(int64_t inputs) {
    return {.std = Init::forFanIn(inputs).std, .distribution = Init::Distribution::Uniform};
}

std::optional<LayerNorm> encoderNormOf(const Weights& w, const VideoMaeConfig& config) {
    if (!config.encoderNorm) return std::nullopt;
    return LayerNorm(w, config.encoder.width, config.eps);
}

/// The tensors between the two stacks count as one layer.
Weights markBridge(const Weights& root) {
    Weights bridge = root / "encoder_to_decoder";
    root.set().layout.addLayer(
        {root.prefix() + "videomae.layernorm.", bridge.prefix(), root.prefix() + "mask_token"});
    return bridge;
}

Tensor addBranch(const Tensor& x, const Tensor& branch, const Tensor& scales) {
    return scales.defined() ? x + branch * scales : x + branch;
}

}  // namespace

VideoMaeForPreTraining::Block::Block(const Weights& w, const VideoMaeConfig::Stack& stack, double eps,
                                     int64_t index)
    : norm1_(w / "layernorm_before", stack.width, eps),
      attention_({.query = projection(w / "attention.attention.query", stack.width, true),
                  .key = projection(w / "attention.attention.key", stack.width, false),
                  .value = projection(w / "attention.attention.value", stack.width, true),
                  .out = linear(w / "attention.output.dense", stack.width, stack.width)},
                 stack.width / stack.heads),
      norm2_(w / "layernorm_after", stack.width, eps),
      expand_(linear(w / "intermediate.dense", stack.width, stack.mlpWidth)),
      contract_(linear(w / "output.dense", stack.mlpWidth, stack.width)),
      dropShare_(static_cast<double>(index) / static_cast<double>(std::max<int64_t>(stack.depth - 1, 1))),
      name_(w.prefix()) {
    w.markBlock();
}

Tensor VideoMaeForPreTraining::Block::branchScales(const DropoutArgs& pass, std::string_view branch,
                                                   Device device) const {
    const double rate = pass.dropout * dropShare_;
    if (rate == 0) return {};
    std::vector<float> scales;
    scales.reserve(pass.seeds.size());
    for (const Seed seed : pass.seeds)
        scales.push_back((seed / name_ / branch).uniform() < rate ? 0 : static_cast<float>(1 / (1 - rate)));
    return toDevice(at::tensor(scales), device).view({-1, 1, 1});
}

Tensor VideoMaeForPreTraining::Block::operator()(const Tensor& x, const DropoutArgs& pass,
                                                 int64_t first) const {
    const Tensors inputs{x, branchScales(pass, "attention", x.device()),
                         branchScales(pass, "mlp", x.device())};
    return checkpointBlock(inputs, [this, first](const Tensors& in) {
        const auto kept = [&](const Tensor& tokens) { return first == 0 ? tokens : tokens.slice(1, first); };
        const Tensor normed = ops::toAutocastDtype(norm1_(in[0]));
        const Tensor y = addBranch(kept(in[0]), attention_(kept(normed).contiguous(), normed), in[1]);
        return addBranch(y, contract_(at::gelu(expand_(norm2_(y)))), in[2]);
    });
}

Tensor VideoMaeForPreTraining::Positions::operator()(const Tensor& tokens, int64_t count) const {
    if (!table_.defined() || table_.size(0) < count || table_.device() != tokens.device()) {
        const Tensor rates = at::pow(1e-4, at::arange(0, width_, 2, at::kDouble) / width_);
        const Tensor angles = at::arange(count, at::kDouble).unsqueeze(1) * rates;
        const Tensor pairs = at::stack({angles.sin(), angles.cos()}, 2).flatten(1);
        table_ = toDevice(pairs.narrow(1, 0, width_).to(at::kFloat), tokens.device());
    }
    return table_.index({tokens});
}

std::vector<VideoMaeForPreTraining::Block> VideoMaeForPreTraining::makeBlocks(
    const Weights& w, const VideoMaeConfig::Stack& stack, double eps) {
    std::vector<Block> blocks;
    blocks.reserve(stack.depth);
    for (int64_t i = 0; i < stack.depth; ++i) blocks.emplace_back((w / i).asNextLayer(), stack, eps, i);
    return blocks;
}

VideoMaeForPreTraining::VideoMaeForPreTraining(const Weights& root, const VideoMaeConfig& config)
    : patchWeight_(root.matmulWeight("videomae.embeddings.patch_embeddings.projection.weight",
                                     {config.encoder.width, 3, config.tubelet, config.patch, config.patch},
                                     uniformFor(3 * config.patchPixels()))),
      patchBias_(root.parameter("videomae.embeddings.patch_embeddings.projection.bias",
                                {config.encoder.width}, uniformFor(3 * config.patchPixels()))),
      encoder_(makeBlocks(root / "videomae.encoder.layer", config.encoder, config.eps)),
      encoderNorm_(encoderNormOf(root / "videomae.layernorm", config)),
      bridge_(markBridge(root), config.encoder.width, config.decoder.width,
              {.bias = false, .init = uniformFor(config.encoder.width)}),
      maskToken_(root.parameter("mask_token", {1, 1, config.decoder.width},
                                {.std = 0.02, .distribution = Init::Distribution::TruncatedNormal})),
      decoder_(makeBlocks(root / "decoder.decoder_layers", config.decoder, config.eps)),
      decoderNorm_(root / "decoder.norm", config.decoder.width, config.lastEps),
      head_(linear(root / "decoder.head", config.decoder.width, 3 * config.patchPixels())),
      encoderPositions_(config.encoder.width),
      decoderPositions_(config.decoder.width) {
    (root / "decoder.head").asNextLayer({root / "decoder.norm"});
}

Tensor VideoMaeForPreTraining::operator()(const Tensor& patches, const TokenMask& mask,
                                          const DropoutArgs& pass) const {
    const int64_t visible = mask.visible.size(1);
    const int64_t count = visible + mask.hidden.size(1);
    // A convolution whose stride is its kernel is a product with each patch, so hidden ones need no work.
    Tensor x = ops::linear(patches.flatten(2), (*patchWeight_).flatten(1), *patchBias_);
    x = x + encoderPositions_(mask.visible, count);
    for (const Block& block : encoder_) x = block(x, pass);

    x = bridge_(encoderNorm_ ? (*encoderNorm_)(x) : x) + decoderPositions_(mask.visible, count);
    x = at::cat({x, *maskToken_ + decoderPositions_(mask.hidden, count)}, 1);
    for (const Block& block : decoder_) x = block(x, pass, &block == &decoder_.back() ? visible : 0);
    return head_(decoderNorm_(x)).unflatten(2, {-1, 3}).transpose(2, 3);
}

}  // namespace reelsmith
