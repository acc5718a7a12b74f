#include "trainer/models/io/diffusers_configs.h"

namespace reelsmith {
namespace {

std::vector<std::string> blockTypes(const std::vector<bool>& attention, const std::string& plainBlock) {
    std::vector<std::string> types;
    types.reserve(attention.size());
    for (const bool hasAttention : attention)
        types.push_back(hasAttention ? "CrossAttn" + plainBlock : plainBlock);
    return types;
}

}  // namespace

nlohmann::json diffusersConfig(const UNet3DConfig& config) {
    return {{"_class_name", "UNet3DConditionModel"},
            {"in_channels", config.inChannels},
            {"out_channels", config.outChannels},
            {"block_out_channels", config.widths},
            {"down_block_types", blockTypes(config.downAttention, "DownBlock3D")},
            {"up_block_types", blockTypes(config.upAttention, "UpBlock3D")},
            {"layers_per_block", config.layersPerBlock},
            {"attention_head_dim", config.headSize},
            {"cross_attention_dim", config.textWidth},
            {"norm_num_groups", config.norm.groups},
            {"norm_eps", config.norm.eps}};
}

nlohmann::json diffusersConfig(const AutoencoderConfig& config) {
    return {{"_class_name", "AutoencoderKL"},
            {"block_out_channels", config.widths},
            {"down_block_types", std::vector<std::string>(config.widths.size(), "DownEncoderBlock2D")},
            {"up_block_types", std::vector<std::string>(config.widths.size(), "UpDecoderBlock2D")},
            {"layers_per_block", config.layersPerBlock},
            {"latent_channels", config.latentChannels},
            {"norm_num_groups", config.groups},
            {"scaling_factor", config.scalingFactor}};
}

nlohmann::json diffusersConfig(const ClipTextConfig& config) {
    return {{"architectures", nlohmann::json::array({"CLIPTextModel"})},
            {"model_type", "clip_text_model"},
            {"vocab_size", config.vocabulary},
            {"max_position_embeddings", config.positions},
            {"hidden_size", config.width},
            {"intermediate_size", config.mlpWidth},
            {"num_hidden_layers", config.layers},
            {"num_attention_heads", config.heads},
            {"hidden_act", config.quickGelu ? "quick_gelu" : "gelu"},
            {"layer_norm_eps", config.eps}};
}

}  // namespace reelsmith
