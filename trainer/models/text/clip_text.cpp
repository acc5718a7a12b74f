#include "trainer/models/text/clip_text.h"

#include "trainer/models/io/model_files.h"

namespace reelsmith {

ClipTextConfig ClipTextConfig::read(const fs::path& folder) {
    const JsonFile json(folder / "config.json");
    json.expect("model_type", "clip_text_model");
    json.expect("use_attention_mask", false);  // which makes pipelines hide the padding
    ClipTextConfig c;
    c.vocabulary = json.size("vocab_size", c.vocabulary);
    c.positions = json.size("max_position_embeddings", c.positions);
    c.update(json);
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

ClipTextModel::ClipTextModel(const Weights& root, const ClipTextConfig& config)
    : tokenEmbedding_(root.parameter("text_model.embeddings.token_embedding.weight",
                                     {config.vocabulary, config.width}, {.std = 1})),
      positionEmbedding_(root.parameter("text_model.embeddings.position_embedding.weight",
                                        {config.positions, config.width}, {.std = 0.5})),
      finalLayerNorm_(root / "text_model.final_layer_norm", config.width, config.eps) {
    for (int64_t i = 0; i < config.layers; ++i)
        layers_.emplace_back((root / "text_model.encoder.layers" / i).asNextLayer(), config,
                             ClipEncoderLayer::Mask::Causal);
    (root / "text_model.final_layer_norm").asNextLayer();
}

Tensor ClipTextModel::operator()(const Tensor& ids) const {
    Tensor x = at::embedding(*tokenEmbedding_, ids) + (*positionEmbedding_).narrow(0, 0, ids.size(1));
    for (const ClipEncoderLayer& layer : layers_) x = layer(x);
    return finalLayerNorm_(x);
}

}  // namespace reelsmith
