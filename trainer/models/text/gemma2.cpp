#include "trainer/models/text/gemma2.h"

#include <cmath>

#include "trainer/models/io/model_files.h"
#include "trainer/nn/checkpoint.h"

namespace reelsmith {
namespace {

RMSNorm gemmaNorm(const Weights& w, const Gemma2Config& config) {
    return {w, config.width, config.eps, /*zeroCentered=*/true};
}

/// RoPE by halves: rotates channel i of each head with channel i + size/2.
Tensor applyRotaryPosEmb(const Tensor& x, const Tensor& cosines, const Tensor& sines) {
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
    c.vocabSize = json.size("vocab_size", c.vocabSize);
    c.width = json.size("hidden_size", c.width);
    c.mlpWidth = json.size("intermediate_size", c.mlpWidth);
    c.layers = json.size("num_hidden_layers", c.layers);
    c.heads = json.size("num_attention_heads", c.heads);
    c.keyValueHeads = json.size("num_key_value_heads", c.keyValueHeads);
    if (c.heads % c.keyValueHeads != 0) json.reject("num_key_value_heads", "must divide num_attention_heads");
    c.headSize = json.size("head_dim", c.headSize);
    if (c.headSize % 2 != 0) json.reject("head_dim", "must be even");
    c.slidingWindow = json.size("sliding_window", c.slidingWindow);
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
    c.queryPreAttnScalar = positive(json, "query_pre_attn_scalar", c.queryPreAttnScalar);
    c.eps = positive(json, "rms_norm_eps", c.eps);
    const char* cap = "attn_logit_softcapping";
    c.attnLogitSoftcapping =
        json.root().contains(cap) && !json.has(cap) ? 0 : positive(json, cap, c.attnLogitSoftcapping);
    const JsonFile rope(json.path(), json.get("rope_parameters", json.root()));  // nested since version 5
    rope.expect("rope_type", "default");
    c.ropeTheta = positive(rope, "rope_theta", c.ropeTheta);
    return c;
}

std::optional<TensorFile> Gemma2Model::recognize(TensorFile file) {
    file.narrowTo("model.");
    if (!file.entries().contains("layers.0.pre_feedforward_layernorm.weight")) return std::nullopt;
    applyStoredScales(file);
    file.rename([](const std::string& key) { return key == embeddedTokenizerKey ? "" : key; });
    return file;
}

Gemma2Model::DecoderLayer::DecoderLayer(const Weights& w, const Gemma2Config& config, bool isSliding)
    : config_(config),
      isSliding_(isSliding),
      inputLayernorm_(gemmaNorm(w / "input_layernorm", config)),
      qProj_(w / "self_attn.q_proj", config.width, config.heads * config.headSize, {.bias = false}),
      kProj_(w / "self_attn.k_proj", config.width, config.keyValueHeads * config.headSize, {.bias = false}),
      vProj_(w / "self_attn.v_proj", config.width, config.keyValueHeads * config.headSize, {.bias = false}),
      oProj_(w / "self_attn.o_proj", config.heads * config.headSize, config.width, {.bias = false}),
      postAttentionLayernorm_(gemmaNorm(w / "post_attention_layernorm", config)),
      preFeedforwardLayernorm_(gemmaNorm(w / "pre_feedforward_layernorm", config)),
      mlp_(w / "mlp.gate_proj", w / "mlp.up_proj", w / "mlp.down_proj", config.width, config.mlpWidth),
      postFeedforwardLayernorm_(gemmaNorm(w / "post_feedforward_layernorm", config)) {
    w.markBlock();
}

Tensor Gemma2Model::DecoderLayer::selfAttn(const Tensor& x, const Tensor& cosines,
                                           const Tensor& sines) const {
    const auto heads = [&](const Linear& layer) { return toHeads(layer(x), config_.headSize); };
    const auto repeatKv = [&](const Tensor& states) {
        return states.repeat_interleave(config_.heads / config_.keyValueHeads, 0);
    };
    const Tensor queries = applyRotaryPosEmb(heads(qProj_), cosines, sines);
    const Tensor keys = repeatKv(applyRotaryPosEmb(heads(kProj_), cosines, sines));
    Tensor scores = queries.bmm(keys.mT()).to(at::kFloat) / std::sqrt(config_.queryPreAttnScalar);
    if (config_.attnLogitSoftcapping > 0)
        scores = (scores / config_.attnLogitSoftcapping).tanh() * config_.attnLogitSoftcapping;

    Tensor mask = at::ones({x.size(0), x.size(0)}, x.options().dtype(at::kBool)).tril();
    if (isSliding_) mask = mask.triu(1 - config_.slidingWindow);
    return oProj_(softmaxAttention(scores.masked_fill(~mask, -INFINITY), repeatKv(heads(vProj_))));
}

Tensor Gemma2Model::DecoderLayer::operator()(Tensor x, const Tensor& cosines, const Tensor& sines) const {
    x = x + postAttentionLayernorm_(selfAttn(inputLayernorm_(x), cosines, sines));
    return x + postFeedforwardLayernorm_(mlp_(preFeedforwardLayernorm_(x)));
}

Gemma2Model::Gemma2Model(const Weights& root, const Gemma2Config& config)
    : config_(config),
      embedTokens_(root / "embed_tokens", config.vocabSize, config.width),
      norm_(gemmaNorm(root / "norm", config)) {
    root.set().autocastPolicy = AutocastPolicy::NotInFp16;
    for (int64_t i = 0; i < config.layers; ++i) layers_.emplace_back(root / "layers" / i, config, i % 2 == 0);
}

Tensor Gemma2Model::operator()(const Tensor& ids) const {
    const Autocast precision = withoutFp16(ids.device());
    const auto options = ids.options().dtype(at::kFloat);
    const Tensor invFreq =
        at::pow(config_.ropeTheta, at::arange(0, config_.headSize, 2, options) / -config_.headSize);
    const Tensor angles = at::arange(ids.size(0), options).unsqueeze(1) * invFreq;  // [T,size/2]
    const Tensor cosines = angles.cos();
    const Tensor sines = angles.sin();

    Tensor x = embedTokens_(ids) * std::sqrt(config_.width);
    for (const DecoderLayer& layer : layers_)
        x = checkpointBlock({x, cosines, sines},
                            [&layer](const Tensors& in) { return layer(in[0], in[1], in[2]); });
    return norm_(x);
}

}  // namespace reelsmith
