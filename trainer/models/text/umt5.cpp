#include "trainer/models/text/umt5.h"

#include <array>
#include <cmath>

#include "trainer/models/io/model_files.h"
#include "trainer/nn/checkpoint.h"

namespace reelsmith {
namespace {

constexpr const char* sharedKey = "shared.weight";
constexpr const char* embedTokensKey = "encoder.embed_tokens.weight";
constexpr const char* biasKey = "layer.0.SelfAttention.relative_attention_bias.weight";

std::string fromWanKey(const std::string& key) {
    if (key == "token_embedding.weight") return sharedKey;
    if (key == "norm.weight") return "encoder.final_layer_norm.weight";
    constexpr std::string_view blocks = "blocks.";
    constexpr std::array<std::pair<std::string_view, std::string_view>, 7> parts{
        {{".norm1.", "0.layer_norm"},
         {".attn.", "0.SelfAttention"},
         {".pos_embedding.embedding.", "0.SelfAttention.relative_attention_bias"},
         {".norm2.", "1.layer_norm"},
         {".ffn.gate.0.", "1.DenseReluDense.wi_0"},
         {".ffn.fc1.", "1.DenseReluDense.wi_1"},
         {".ffn.fc2.", "1.DenseReluDense.wo"}}};
    for (const auto& [original, renamed] : parts) {
        const size_t at = key.find(original);
        if (!key.starts_with(blocks) || at == std::string::npos || at < blocks.size()) continue;
        return fmt::format("encoder.block.{}.layer.{}.{}", key.substr(blocks.size(), at - blocks.size()),
                           renamed, key.substr(at + original.size()));
    }
    return key;
}

bool hasUsableBuckets(const Umt5Config& config) {
    return config.buckets >= 4 && config.maxDistance > config.buckets / 4;
}

/// [query,key]. In each direction, half of the buckets hold one distance each, and the rest grow evenly in
/// the logarithm. On the CPU, since some distances lie on an edge, where another device may round otherwise.
Tensor relativePositionBuckets(int64_t length, const Umt5Config& config) {
    const int64_t side = config.buckets / 2;
    const int64_t exact = side / 2;
    const Tensor offsets = at::arange(length, at::kLong) - at::arange(length, at::kLong).unsqueeze(1);
    const Tensor distances = offsets.abs();
    const Tensor share = (distances.clamp_min(exact).to(at::kFloat) / exact).log() /
                         std::log(static_cast<double>(config.maxDistance) / static_cast<double>(exact));
    const Tensor coarse = ((share * (side - exact)).to(at::kLong) + exact).clamp_max(side - 1);
    return at::where(distances < exact, distances, coarse) + (offsets > 0) * side;
}

}  // namespace

Umt5Config Umt5Config::read(const JsonFile& json) {
    json.expect("model_type", "umt5");
    json.expect("feed_forward_proj", "gated-gelu");
    json.expect("dense_act_fn", "gelu_new");
    json.expect("is_gated_act", true);
    json.expect("is_decoder", false);
    Umt5Config c;
    c.vocabSize = json.size("vocab_size", c.vocabSize);
    c.width = json.size("d_model", c.width);
    c.mlpWidth = json.size("d_ff", c.mlpWidth);
    c.layers = json.size("num_layers", c.layers);
    c.heads = json.size("num_heads", c.heads);
    c.headSize = json.size("d_kv", c.headSize);
    c.buckets = json.size("relative_attention_num_buckets", c.buckets);
    c.maxDistance = json.size("relative_attention_max_distance", c.maxDistance);
    if (!hasUsableBuckets(c))
        json.reject("relative_attention_num_buckets", "must be from 4 to under 4 times the largest distance");
    c.eps = json.get("layer_norm_epsilon", c.eps);
    return c;
}

Umt5Config Umt5Config::infer(const TensorFile& file) {
    const auto matrix = [&](const std::string& key) {
        const auto found = file.entries().find(key);
        if (found == file.entries().end() || found->second.shape.size() != 2 ||
            c10::multiply_integers(found->second.shape) == 0)
            throw BadInput("{} is not a whole umT5 encoder: it has no matrix {}", file.path().string(), key);
        return std::pair(found->second.shape[0], found->second.shape[1]);
    };
    const auto inBlock = [](int64_t index, const char* key) {
        return fmt::format("encoder.block.{}.{}", index, key);
    };
    Umt5Config c;
    std::tie(c.vocabSize, c.width) = matrix(sharedKey);
    std::tie(c.buckets, c.heads) = matrix(inBlock(0, biasKey));
    if (!hasUsableBuckets(c))
        throw BadInput("{} has {} buckets of distances, which umT5 cannot", file.path().string(), c.buckets);
    c.headSize = std::max<int64_t>(matrix(inBlock(0, "layer.0.SelfAttention.q.weight")).first / c.heads, 1);
    c.mlpWidth = matrix(inBlock(0, "layer.1.DenseReluDense.wi_0.weight")).first;
    c.layers = 1;
    while (file.entries().contains(inBlock(c.layers, "layer.0.layer_norm.weight"))) ++c.layers;
    return c;
}

std::optional<TensorFile> Umt5EncoderModel::recognize(TensorFile file) {
    applyStoredScales(file);
    if (file.entries().contains("blocks.0.pos_embedding.embedding.weight")) file.rename(fromWanKey);
    if (!file.entries().contains("encoder.block.0.layer.0.SelfAttention.q.weight")) return std::nullopt;
    const bool hasShared = file.entries().contains(sharedKey);
    file.rename([&](const std::string& key) -> std::string {
        if (key == embedTokensKey) return hasShared ? "" : sharedKey;
        if (key.starts_with("decoder.") || key.starts_with("lm_head.") || key == embeddedTokenizerKey)
            return {};
        return key;
    });
    return file;
}

Umt5EncoderModel::Block::Block(const Weights& w, const Umt5Config& config)
    : attentionLayerNorm_(w / "layer.0.layer_norm", config.width, config.eps),
      q_(w / "layer.0.SelfAttention.q", config.width, config.heads * config.headSize, {.bias = false}),
      k_(w / "layer.0.SelfAttention.k", config.width, config.heads * config.headSize, {.bias = false}),
      v_(w / "layer.0.SelfAttention.v", config.width, config.heads * config.headSize, {.bias = false}),
      relativeAttentionBias_(w.parameter(biasKey, {config.buckets, config.heads}, {.std = 1})),
      o_(w / "layer.0.SelfAttention.o", config.heads * config.headSize, config.width, {.bias = false}),
      ffLayerNorm_(w / "layer.1.layer_norm", config.width, config.eps),
      denseReluDense_(w / "layer.1.DenseReluDense.wi_0", w / "layer.1.DenseReluDense.wi_1",
                      w / "layer.1.DenseReluDense.wo", config.width, config.mlpWidth),
      headSize_(config.headSize) {
    w.markBlock();
}

Tensor Umt5EncoderModel::Block::operator()(Tensor x, const Tensor& buckets) const {
    const Tensor y = attentionLayerNorm_(x);
    const auto heads = [&](const Linear& layer) { return toHeads(layer(y), headSize_); };
    const Tensor bias = at::embedding(*relativeAttentionBias_, buckets).permute({2, 0, 1});
    const Tensor scores = heads(q_).bmm(heads(k_).mT()) + bias;  // T5 does not scale them
    x = x + o_(softmaxAttention(scores, heads(v_)));
    return x + denseReluDense_(ffLayerNorm_(x));
}

Umt5EncoderModel::Umt5EncoderModel(const Weights& root, const Umt5Config& config)
    : config_(config),
      shared_(root / "shared", config.vocabSize, config.width),
      finalLayerNorm_(root / "encoder.final_layer_norm", config.width, config.eps) {
    root.set().autocastPolicy = AutocastPolicy::NotInFp16;
    for (int64_t i = 0; i < config.layers; ++i) blocks_.emplace_back(root / "encoder.block" / i, config);
}

Tensor Umt5EncoderModel::operator()(const Tensor& ids) const {
    const Autocast precision = withoutFp16(ids.device());
    const Tensor buckets = relativePositionBuckets(ids.size(0), config_).to(ids.device());
    Tensor x = shared_(ids);
    for (const Block& layer : blocks_)
        x = checkpointBlock({x, buckets}, [&layer](const Tensors& in) { return layer(in[0], in[1]); });
    return finalLayerNorm_(x);
}

}  // namespace reelsmith
