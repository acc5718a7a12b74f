#include "trainer/models/vision/clip_vision_files.h"

#include <cmath>

#include "trainer/models/io/key_table.h"
#include "trainer/models/io/model_files.h"
#include "trainer/models/io/stored_sizes.h"

namespace reelsmith {
namespace {

constexpr auto clipClassKey = "embeddings.class_embedding";
constexpr auto clipPositionKey = "embeddings.position_embedding.weight";

constexpr auto wanClipKeys =
    std::to_array<KeySpelling>({{"^patch_embedding.", "^embeddings.patch_embedding."},
                                {"^cls_embedding", "^embeddings.class_embedding"},
                                {"^pos_embedding", "^embeddings.position_embedding.weight"},
                                {"^pre_norm.", "^pre_layrnorm."},
                                {"^post_norm.", "^post_layernorm."},
                                {"^transformer.", "^encoder.layers."},
                                {".norm1.", ".layer_norm1."},
                                {".norm2.", ".layer_norm2."},
                                {".attn.proj.", ".self_attn.out_proj."},
                                {".mlp.0.", ".mlp.fc1."},
                                {".mlp.2.", ".mlp.fc2."}});

void convertWanClip(TensorFile& file) {
    file.narrowTo("visual.");
    file.rename(
        [](const std::string& key) { return key == "head" ? "" : toDiffusersSpelling(key, wanClipKeys); });
    const int64_t width = dimOf(file, clipClassKey, 2);
    file.reshape(clipClassKey, {width});
    file.reshape(clipPositionKey, {dimOf(file, clipPositionKey, 1), width});
    const int64_t layers = moduleListSize(file, "encoder.layers");
    for (int64_t i = 0; i < layers; ++i) {
        for (const char* kind : {"weight", "bias"}) {
            const auto name = [&](std::string_view layer) {
                return fmt::format("encoder.layers.{}.{}.{}", i, layer, kind);
            };
            file.split(name("attn.to_qkv"),
                       {name("self_attn.q_proj"), name("self_attn.k_proj"), name("self_attn.v_proj")});
        }
    }
}

ClipVisionConfig parseClipVisionConfig(const JsonFile& json) {
    if (json.has("vision_config"))  // of both towers
        return parseClipVisionConfig(
            JsonFile(json.path(), json.get<nlohmann::json::object_t>("vision_config")));
    json.expect("model_type", "clip_vision_model");
    json.expect("num_channels", 3);
    ClipVisionConfig c;
    c.encoder.update(json);
    c.imageSize = json.size("image_size", c.imageSize);
    c.patch = json.size("patch_size", c.patch);
    if (c.imageSize < c.patch) json.reject("image_size", "must be at least patch_size");
    return c;
}

ClipVisionConfig inferClipVisionConfig(const TensorFile& file) {
    constexpr int64_t headSize = 80;
    const int64_t width = dimOf(file, clipClassKey, 0);
    if (width % headSize != 0) {
        throw BadInput(
            "{} holds a CLIP vision tower of width {}, and not ViT-H/14 (clip_vision_h), which has 1280",
            file.path().string(), width);
    }
    const int64_t patch = dimOf(file, "embeddings.patch_embedding.weight", 3);
    const int64_t grid = std::max<int64_t>(std::llround(std::sqrt(dimOf(file, clipPositionKey, 0) - 1)), 1);
    return {.encoder = {.width = width,
                        .mlpWidth = dimOf(file, "encoder.layers.0.mlp.fc1.weight", 0),
                        .layers = moduleListSize(file, "encoder.layers"),
                        .heads = width / headSize,
                        .quickGelu = false},
            .imageSize = grid * patch,
            .patch = patch};
}

}  // namespace

TensorFile openClipVisionWeights(const fs::path& place) {
    TensorFile file = openWeights(place);
    if (file.entries().contains("visual.cls_embedding")) convertWanClip(file);
    file.narrowTo("vision_model.");
    if (!file.entries().contains(clipClassKey)) {
        throw BadInput(
            "{} holds no CLIP vision tower{}", file.path().string(),
            file.entries().empty() ? "" : ": its tensors are like " + file.entries().begin()->first);
    }
    file.rename([](const std::string& key) {  // 0, 1, 2...: stored by older releases
        return key.ends_with("position_ids") ? "" : key;
    });
    return file;
}

ClipVisionConfig readClipVisionConfig(const fs::path& place, const TensorFile& weights) {
    const auto file = findConfig(place);
    return file ? parseClipVisionConfig(JsonFile(*file)) : inferClipVisionConfig(weights);
}

}  // namespace reelsmith
