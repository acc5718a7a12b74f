#include "trainer/models/text/gemma2.h"

#include <cmath>

#include "trainer/models/io/model_files.h"
#include "trainer/nn/checkpoint.h"

namespace reelsmith {
namespace {

RMSNorm norm(const Weights& w, const Gemma2Config& config) {
    return {w, config.width, config.eps, /*zeroCentered=*/true};
}

/// Turns channel i of each head with channel i + size/2.
Tensor rotated(const Tensor& x, const Tensor& cosines, const Tensor& sines) {
    const Tensors halves = x.chunk(2, -1);
    return at::cat({halves[0] * cosines - halves[1] * sines, halves[1] * cosines + halves[0] * sines}, -1);
}

}  // namespace

Gemma2Config Gemma2Config::read(const JsonFile& json) {
    json.expect("model_type", "gemma2");
    json.expect("hidden_activation", "gelu_pytorch_tanh");
    json.expect("attention_bias", false);
    json.expect("use_bidirectional_attention", false);
    json.expect("is_causal", true);
    json.expect("rope_scaling", nullptr);
    Gemma2Config c;
    c.vocabulary = json.size("vocab_size", c.vocabulary);
    c.width = json.size("hidden_size", c.width);
    c.mlpWidth = json.size("intermediate_size", c.mlpWidth);
    c.layers = json.size("num_hidden_layers", c.layers);
    c.heads = json.size("num_attention_heads", c.heads);
    c.keyHeads = json.size("num_key_value_heads", c.keyHeads);
    if (c.heads % c.keyHeads != 0) json.reject("num_key_value_heads", "must divide num_attention_heads");
    c.headSize = json.size("head_dim", c.headSize);
    if (c.headSize % 2 != 0) json.reject("head_dim", "must be even");
    c.window = json.size("sliding_window", c.window);
    const auto types = json.get<std::vector<std::string>>("layer_types", {});
    for (size_t i = 0; i < types.size(); ++i) {
        if (types[i] != (i % 2 == 0 ? "sliding_attention" : "full_attention"))
            json.reject("layer_types", "must alternate between sliding_attention and full_attention");
    }

    const auto positive = [](const JsonFile& in, const char* key, double fallback) {
        const double value = in.get(key, fallback);
        if (value <= 0) in.reject(key, "must be above 0");
        return value;
    };
    c.scoreDivisor = positive(json, "query_pre_attn_scalar", c.scoreDivisor);
    c.eps = positive(json, "rms_norm_eps", c.eps);
    const char* cap = "attn_logit_softcapping";
    c.softCap = json.root().contains(cap) && !json.has(cap) ? 0 : positive(json, cap, c.softCap);
    const JsonFile rope(json.path(), json.get("rope_parameters", json.root()));  // nested since version 5
    rope.expect("rope_type", "default");
    c.ropeBase = positive(rope, "rope_theta", c.ropeBase);
    return c;
}

std::optional<TensorFile> Gemma2::recognise(TensorFile file) {
    file.narrowTo("model.");
    if (!file.entries().contains("layers.0.pre_feedforward_layernorm.weight")) return std::nullopt;
    applyStoredScales(file);
    file.rename([](const std::string& key) { return key == embeddedTokenizerKey ? "" : key; });
    return file;
}

Gemma2::Layer::Layer(const Weights& w, const Gemma2Config& config, bool slides)
    : config_(config),
      slides_(slides),
      beforeAttention_(norm(w / "input_layernorm", config)),
      query_(w / "self_attn.q_proj", config.width, config.heads * config.headSize, {.bias = false}),
      key_(w / "self_attn.k_proj", config.width, config.keyHeads * config.headSize, {.bias = false}),
      value_(w / "self_attn.v_proj", config.width, config.keyHeads * config.headSize, {.bias = false}),
      out_(w / "self_attn.o_proj", config.heads * config.headSize, config.width, {.bias = false}),
      afterAttention_(norm(w / "post_attention_layernorm", config)),
      beforeMlp_(norm(w / "pre_feedforward_layernorm", config)),
      mlp_(w / "mlp.gate_proj", w / "mlp.up_proj", w / "mlp.down_proj", config.width, config.mlpWidth),
      afterMlp_(norm(w / "post_feedforward_layernorm", config)) {
    w.markBlock();
}

Tensor Gemma2::Layer::attend(const Tensor& x, const Tensor& cosines, const Tensor& sines) const {
    const auto heads = [&](const Linear& layer) { return intoHeads(layer(x), config_.headSize); };
    const auto shared = [&](const Tensor& few) {
        return few.repeat_interleave(config_.heads / config_.keyHeads, 0);
    };
    const Tensor queries = rotated(heads(query_), cosines, sines);
    const Tensor keys = shared(rotated(heads(key_), cosines, sines));
    Tensor scores = queries.bmm(keys.mT()).to(at::kFloat) / std::sqrt(config_.scoreDivisor);
    if (config_.softCap > 0) scores = (scores / config_.softCap).tanh() * config_.softCap;

    Tensor seen = at::ones({x.size(0), x.size(0)}, x.options().dtype(at::kBool)).tril();
    if (slides_) seen = seen.triu(1 - config_.window);
    return out_(mixByScores(scores.masked_fill(~seen, -INFINITY), shared(heads(value_))));
}

Tensor Gemma2::Layer::operator()(Tensor x, const Tensor& cosines, const Tensor& sines) const {
    x = x + afterAttention_(attend(beforeAttention_(x), cosines, sines));
    return x + afterMlp_(mlp_(beforeMlp_(x)));
}

Gemma2::Gemma2(const Weights& root, const Gemma2Config& config)
    : config_(config),
      tokens_(root / "embed_tokens", config.vocabulary, config.width),
      finalNorm_(norm(root / "norm", config)) {
    root.set().autocastPolicy = AutocastPolicy::NotInFp16;
    for (int64_t i = 0; i < config.layers; ++i) layers_.emplace_back(root / "layers" / i, config, i % 2 == 0);
}

Tensor Gemma2::operator()(const Tensor& ids) const {
    const Autocast precision = withoutFp16(ids.device());
    const auto options = ids.options().dtype(at::kFloat);
    const Tensor rates =
        at::pow(config_.ropeBase, at::arange(0, config_.headSize, 2, options) / -config_.headSize);
    const Tensor angles = at::arange(ids.size(0), options).unsqueeze(1) * rates;  // [T,size/2]
    const Tensor cosines = angles.cos();
    const Tensor sines = angles.sin();

    Tensor x = tokens_(ids) * std::sqrt(config_.width);
    for (const Layer& layer : layers_)
        x = checkpointBlock({x, cosines, sines},
                            [&layer](const Tensors& in) { return layer(in[0], in[1], in[2]); });
    return finalNorm_(x);
}

}  // namespace reelsmith
