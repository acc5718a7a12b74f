#include "trainer/models/sana/original_layout.h"

#include "trainer/models/io/key_table.h"
#include "trainer/weights/lora_files.h"
#include "trainer/weights/state_dict.h"

namespace reelsmith::sana {
namespace {

constexpr auto transformerKeys =
    std::to_array<KeySpelling>({{"^x_embedder.proj.", "^patch_embedding."},
                                {"^t_embedder.mlp.0.", "^time_embed.emb.timestep_embedder.linear_1."},
                                {"^t_embedder.mlp.2.", "^time_embed.emb.timestep_embedder.linear_2."},
                                {"^t_block.1.", "^time_embed.linear."},
                                {"^y_embedder.y_proj.fc", "^caption_projection.linear_"},
                                {"^attention_y_norm.", "^caption_norm."},
                                {"^final_layer.linear.", "^proj_out."},
                                {"^final_layer.scale_shift_table", "^scale_shift_table"},
                                {"^blocks.", "^transformer_blocks."},
                                {".attn.proj.", ".attn1.to_out.0."},
                                {".cross_attn.proj.", ".attn2.to_out.0."},
                                {".cross_attn.q_linear.", ".attn2.to_q."},
                                {".attn.", ".attn1."},
                                {".cross_attn.", ".attn2."},
                                {".q_norm.", ".norm_q."},
                                {".k_norm.", ".norm_k."},
                                {".mlp.inverted_conv.conv.", ".ff.conv_inverted."},
                                {".mlp.depth_conv.conv.", ".ff.conv_depth."},
                                {".mlp.point_conv.conv.", ".ff.conv_point."},
                                {".mlp.t_conv.", ".ff.conv_temp."}});

/// One layer of the original that stands for several: `stem` followed by each of the `letters`.
struct FusedProjection {
    std::string_view fused;
    std::string_view stem;
    std::string_view letters;
};
constexpr std::array fusedProjections{FusedProjection{".attn1.qkv.", ".attn1.to_", "qkv"},
                                      FusedProjection{".attn2.kv_linear.", ".attn2.to_", "kv"}};

std::vector<std::string> unfusedKeys(const std::string& key, const FusedProjection& projection) {
    std::vector<std::string> keys;
    for (const char letter : projection.letters)
        keys.push_back(replaceAll(key, projection.fused, fmt::format("{}{}.", projection.stem, letter)));
    return keys;
}

}  // namespace

void convertFromOriginal(TensorFile& file) {
    if (!file.entries().contains("x_embedder.proj.weight")) return;
    file.rename([](const std::string& key) {
        return key == "pos_embed" || key == "y_embedder.y_embedding" || key.starts_with("logvar_linear.")
                   ? ""
                   : toDiffusersSpelling(key, transformerKeys);
    });
    for (const auto& [key, entry] : std::map(file.entries())) {
        for (const FusedProjection& projection : fusedProjections) {
            if (key.find(projection.fused) != std::string::npos)
                file.split(key, unfusedKeys(key, projection));
        }
    }
}

NamedTensors originalStateDict(const ParameterSet& parameters, at::ScalarType type) {
    NamedTensors tensors = stateDict(parameters, type);
    for (const std::string& key : parameters.names()) {
        for (const FusedProjection& projection : fusedProjections) {
            const std::string fusedKey = replaceAll(
                key, fmt::format("{}{}.", projection.stem, projection.letters.front()), projection.fused);
            if (fusedKey == key || isLoraKey(key)) continue;
            std::vector<Tensor> parts;
            for (const std::string& part : unfusedKeys(fusedKey, projection))
                parts.push_back(tensors.extract(part).mapped());
            tensors[fusedKey] = at::cat(parts);
        }
    }
    const Tensor textInput = tensors.at("caption_projection.linear_1.weight");  // [width,textWidth]
    NamedTensors original{{"y_embedder.y_embedding", at::zeros({300, textInput.size(1)}, type)},
                          {"pos_embed", at::zeros({1, 1800, textInput.size(0)}, type)}};
    for (auto& [key, tensor] : tensors)
        original[toOriginalSpelling(key, transformerKeys)] = std::move(tensor);
    return original;
}

}  // namespace reelsmith::sana
