#include "trainer/models/vision/dinov2.h"

#include "trainer/base/json.h"
#include "trainer/nn/checkpoint.h"
#include "trainer/weights/transfer.h"

namespace reelsmith {

Dinov2Config Dinov2Config::read(const fs::path& folder) {
    const JsonFile json(folder / "config.json");
    json.expect("model_type", "dinov2");
    json.expect("hidden_act", "gelu");
    json.expect("num_channels", 3);
    json.expect("qkv_bias", true);

    Dinov2Config c;
    c.width = json.size("hidden_size", c.width);
    c.layers = json.size("num_hidden_layers", c.layers);
    c.heads = json.size("num_attention_heads", c.heads);
    if (c.width % c.heads != 0) json.reject("num_attention_heads", "must divide hidden_size");
    c.mlpWidth = c.width * json.size("mlp_ratio", 4);
    c.useSwigluFfn = json.get("use_swiglu_ffn", false);
    if (c.useSwigluFfn) c.mlpWidth = (c.mlpWidth * 2 / 3 + 7) / 8 * 8;
    c.patch = json.size("patch_size", c.patch);
    c.grid = json.size("image_size", 224) / c.patch;
    if (c.grid == 0) json.reject("image_size", "must be at least patch_size");
    c.eps = json.get("layer_norm_eps", c.eps);
    return c;
}

Dinov2Model::Layer::Layer(const Weights& w, const Dinov2Config& config)
    : norm1_(w / "norm1", config.width, config.eps),
      attention_({.query = {w / "attention.attention.query", config.width, config.width},
                  .key = {w / "attention.attention.key", config.width, config.width},
                  .value = {w / "attention.attention.value", config.width, config.width},
                  .out = {w / "attention.output.dense", config.width, config.width}},
                 config.width / config.heads),
      layerScale1_(w.parameter("layer_scale1.lambda1", {config.width}, Init::ones())),
      norm2_(w / "norm2", config.width, config.eps),
      fc1_(w / (config.useSwigluFfn ? "mlp.weights_in" : "mlp.fc1"), config.width,
           (config.useSwigluFfn ? 2 : 1) * config.mlpWidth),
      fc2_(w / (config.useSwigluFfn ? "mlp.weights_out" : "mlp.fc2"), config.mlpWidth, config.width),
      layerScale2_(w.parameter("layer_scale2.lambda1", {config.width}, Init::ones())),
      useSwiglu_(config.useSwigluFfn) {
    w.markBlock();
}

Tensor Dinov2Model::Layer::mlp(const Tensor& x) const {
    if (!useSwiglu_) return fc2_(at::gelu(fc1_(x)));
    const auto halves = fc1_(x).chunk(2, -1);
    return fc2_(at::silu(halves[0]) * halves[1]);
}

Tensor Dinov2Model::Layer::operator()(const Tensor& x) const {
    return checkpointBlock({x}, [this](const Tensors& in) {
        const Tensor y = in[0] + *layerScale1_ * attention_(norm1_(in[0]));
        return y + *layerScale2_ * mlp(norm2_(y));
    });
}

Dinov2Model::Dinov2Model(const Weights& w, const Dinov2Config& config)
    : grid_(config.grid),
      patchEmbeddings_(w / "embeddings.patch_embeddings.projection", 3, config.width,
                       {.kernel = config.patch, .stride = config.patch, .padding = 0}),
      clsToken_(w.parameter("embeddings.cls_token", {1, 1, config.width}, {.std = 0.02})),
      positionEmbeddings_(
          w.parameter("embeddings.position_embeddings", {1, 1 + grid_ * grid_, config.width}, {.std = 0.2})),
      layernorm_(w / "layernorm", config.width, config.eps) {
    // Only its pretraining used this.
    w.buffer("embeddings.mask_token", {1, config.width},
             [width = config.width] { return at::zeros({1, width}); });
    layers_.reserve(config.layers);
    for (int64_t i = 0; i < config.layers; ++i) layers_.emplace_back(w / "encoder.layer" / i, config);
}

Tensor Dinov2Model::normalize(const Tensor& bytes) {
    const auto perChannel = [&](at::ArrayRef<float> values) {
        return toDevice(at::tensor(values), bytes.device());
    };
    return (bytes.to(at::kFloat) / 255 - perChannel({0.485F, 0.456F, 0.406F})) /
           perChannel({0.229F, 0.224F, 0.225F});
}

Tensor Dinov2Model::interpolatePosEncoding(int64_t rows, int64_t columns) const {
    const Tensor& stored = *positionEmbeddings_;
    if (rows == grid_ && columns == grid_) return stored;
    const Tensor resized =
        applyAsNchw(stored.slice(1, 1).unflatten(1, {grid_, grid_}), [&](const Tensor& image) {
            return at::upsample_bicubic2d(image, {rows, columns}, /*align_corners=*/false);
        });
    return at::cat({stored.slice(1, 0, 1), resized.flatten(1, 2)}, 1);
}

Tensor Dinov2Model::operator()(const Tensor& pixels) const {
    const Tensor patches = patchEmbeddings_(pixels);
    Tensor x = at::cat({(*clsToken_).expand({pixels.size(0), -1, -1}), patches.flatten(1, 2)}, 1) +
               interpolatePosEncoding(patches.size(1), patches.size(2));
    for (const Layer& layer : layers_) x = layer(x);
    return layernorm_(x);
}

}  // namespace reelsmith
