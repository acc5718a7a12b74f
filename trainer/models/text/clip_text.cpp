#include "trainer/models/text/clip_text.h"

#include "trainer/models/io/model_files.h"
#include "trainer/nn/checkpoint.h"

namespace reelsmith {

ClipTextConfig ClipTextConfig::read(const fs::path& folder) {
    const JsonFile json(folder / "config.json");
    json.expect("model_type", "clip_text_model");
    json.expect("use_attention_mask", false);  // which makes pipelines hide the padding
    ClipTextConfig c;
    c.vocabulary = json.size("vocab_size", c.vocabulary);
    c.positions = json.size("max_position_embeddings", c.positions);
    c.width = json.size("hidden_size", c.width);
    c.mlpWidth = json.size("intermediate_size", c.mlpWidth);
    c.layers = json.size("num_hidden_layers", c.layers);
    c.heads = json.size("num_attention_heads", c.heads);
    if (c.width % c.heads != 0) json.reject("num_attention_heads", "must divide hidden_size");
    c.eps = json.get("layer_norm_eps", c.eps);
    c.quickGelu = json.get<std::string>("hidden_act", "quick_gelu") == "quick_gelu";
    if (!c.quickGelu) json.expect("hidden_act", "gelu");
    return c;
}

TensorFile ClipTextModel::openWeights(const fs::path& folder) {
    TensorFile file = reelsmith::openWeights(folder);
    file.rename([](const std::string& key) -> std::string {
        if (key.ends_with("position_ids")) return {};  // 0, 1, 2...: stored by older releases
        return key.starts_with("text_model.") ? key : "text_model." + key;
    });
    return file;
}

ClipTextModel::EncoderLayer::EncoderLayer(const Weights& w, const ClipTextConfig& config)
    : layerNorm1_(w / "layer_norm1", config.width, config.eps),
      selfAttn_({.query = {w / "self_attn.q_proj", config.width, config.width},
                 .key = {w / "self_attn.k_proj", config.width, config.width},
                 .value = {w / "self_attn.v_proj", config.width, config.width},
                 .out = {w / "self_attn.out_proj", config.width, config.width}},
                config.width / config.heads),
      layerNorm2_(w / "layer_norm2", config.width, config.eps),
      fc1_(w / "mlp.fc1", config.width, config.mlpWidth),
      fc2_(w / "mlp.fc2", config.mlpWidth, config.width),
      quickGelu_(config.quickGelu) {
    w.markBlock();
}

Tensor ClipTextModel::EncoderLayer::operator()(Tensor x) const {
    x = x + selfAttn_.causal(layerNorm1_(x));
    const Tensor y = fc1_(layerNorm2_(x));
    return x + fc2_(quickGelu_ ? y * at::sigmoid(1.702 * y) : at::gelu(y));
}

ClipTextModel::ClipTextModel(const Weights& root, const ClipTextConfig& config)
    : tokenEmbedding_(root.parameter("text_model.embeddings.token_embedding.weight",
                                     {config.vocabulary, config.width}, {.std = 1})),
      positionEmbedding_(root.parameter("text_model.embeddings.position_embedding.weight",
                                        {config.positions, config.width}, {.std = 0.5})),
      finalLayerNorm_(root / "text_model.final_layer_norm", config.width, config.eps) {
    for (int64_t i = 0; i < config.layers; ++i)
        layers_.emplace_back((root / "text_model.encoder.layers" / i).asNextLayer(), config);
    (root / "text_model.final_layer_norm").asNextLayer();
}

Tensor ClipTextModel::operator()(const Tensor& ids) const {
    Tensor x = at::embedding(*tokenEmbedding_, ids) + (*positionEmbedding_).narrow(0, 0, ids.size(1));
    for (const EncoderLayer& layer : layers_)
        x = checkpointBlock({x}, [&layer](const Tensors& in) { return layer(in[0]); });
    return finalLayerNorm_(x);
}

}  // namespace reelsmith
