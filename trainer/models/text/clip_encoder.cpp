#include "trainer/models/text/clip_encoder.h"

#include "trainer/nn/checkpoint.h"

namespace reelsmith {

void ClipEncoderConfig::update(const JsonFile& json) {
    width = json.size("hidden_size", width);
    mlpWidth = json.size("intermediate_size", mlpWidth);
    layers = json.size("num_hidden_layers", layers);
    heads = json.size("num_attention_heads", heads);
    if (width % heads != 0) json.reject("num_attention_heads", "must divide hidden_size");
    eps = json.get("layer_norm_eps", eps);
    quickGelu = json.get<std::string>("hidden_act", quickGelu ? "quick_gelu" : "gelu") == "quick_gelu";
    if (!quickGelu) json.expect("hidden_act", "gelu");
}

ClipEncoderLayer::ClipEncoderLayer(const Weights& w, const ClipEncoderConfig& config, Mask mask)
    : layerNorm1_(w / "layer_norm1", config.width, config.eps),
      selfAttn_({.query = {w / "self_attn.q_proj", config.width, config.width},
                 .key = {w / "self_attn.k_proj", config.width, config.width},
                 .value = {w / "self_attn.v_proj", config.width, config.width},
                 .out = {w / "self_attn.out_proj", config.width, config.width}},
                config.width / config.heads),
      layerNorm2_(w / "layer_norm2", config.width, config.eps),
      fc1_(w / "mlp.fc1", config.width, config.mlpWidth),
      fc2_(w / "mlp.fc2", config.mlpWidth, config.width),
      quickGelu_(config.quickGelu),
      mask_(mask) {
    w.markBlock();
}

Tensor ClipEncoderLayer::operator()(const Tensor& x) const {
    return checkpointBlock({x}, [this](const Tensors& in) {
        const Tensor attended = in[0] + (mask_ == Mask::Causal ? selfAttn_.causal(layerNorm1_(in[0]))
                                                               : selfAttn_(layerNorm1_(in[0])));
        const Tensor y = fc1_(layerNorm2_(attended));
        return attended + fc2_(quickGelu_ ? y * at::sigmoid(1.702 * y) : at::gelu(y));
    });
}

}  // namespace reelsmith
