#include "trainer/models/io/original_keys.h"

#include <algorithm>

#include "trainer/base/errors.h"
#include "trainer/base/text/strings.h"
#include "trainer/models/io/stored_sizes.h"

namespace reelsmith {
namespace {

using Rules = std::vector<std::pair<std::string, std::string>>;

/// By the first rule that `key` starts with.
std::string withNewPrefix(const std::string& key, const Rules& rules) {
    for (const auto& [old, current] : rules) {
        if (key.starts_with(old)) return current + key.substr(old.size());
    }
    return key;
}

std::string withNewParts(std::string key, const Rules& rules) {
    for (const auto& [old, current] : rules) key = replaceAll(std::move(key), old, current);
    return key;
}

/// Convolutions of one tap, [out,in,1] or [out,in,1,1], become linear layers where a name has `part`.
void flattenPointwise(TensorFile& file, std::string_view part) {
    for (const auto& [name, entry] : std::map(file.entries())) {
        if (name.find(part) != std::string::npos && entry.shape.size() > 2)
            file.reshape(name, {entry.shape[0], entry.shape[1]});
    }
}

/// The layers of one stage, numbered from `first` in the sequence `block`.
void addStage(Rules& rules, const std::string& block, int first, const std::string& level, int64_t stage,
              bool hasAttention) {
    const auto add = [&](int index, std::string_view inner, std::string_view list) {
        rules.emplace_back(fmt::format("{}.{}.{}", block, first + index, inner),
                           fmt::format("{}.{}.{}.", level, list, stage));
    };
    add(0, "temopral_conv.", "temp_convs");  // so spelt in the release
    add(0, "", "resnets");
    if (!hasAttention) return;
    add(1, "", "attentions");
    add(2, "", "temp_attentions");
}

Rules unetPrefixes(const UNet3DConfig& config) {
    Rules rules{{"time_embed.0.", "time_embedding.linear_1."},
                {"time_embed.2.", "time_embedding.linear_2."},
                {"input_blocks.0.0.", "conv_in."},
                {"input_blocks.0.1.", "transformer_in."},
                {"out.0.", "conv_norm_out."},
                {"out.2.", "conv_out."}};
    addStage(rules, "middle_block", 0, "mid_block", 0, true);
    addStage(rules, "middle_block", 3, "mid_block", 1, false);
    const int64_t stages = config.layersPerBlock;
    for (int64_t l = 0; l < std::ssize(config.widths); ++l) {
        const std::string down = fmt::format("down_blocks.{}", l);
        const std::string up = fmt::format("up_blocks.{}", l);
        const auto input = [&](int64_t j) {
            return fmt::format("input_blocks.{}", (stages + 1) * l + j + 1);
        };
        const auto output = [&](int64_t j) { return fmt::format("output_blocks.{}", (stages + 1) * l + j); };
        for (int64_t j = 0; j < stages; ++j) addStage(rules, input(j), 0, down, j, config.downAttention[l]);
        for (int64_t j = 0; j <= stages; ++j) addStage(rules, output(j), 0, up, j, config.upAttention[l]);
        rules.emplace_back(input(stages) + ".op.", down + ".downsamplers.0.conv.");
        rules.emplace_back(output(stages) + (config.upAttention[l] ? ".3." : ".1."), up + ".upsamplers.0.");
    }
    return rules;
}

}  // namespace

TensorFile fromModelScopeUnet(TensorFile file, const UNet3DConfig& config) {
    const Rules prefixes = unetPrefixes(config);
    const Rules parts{{".in_layers.0.", ".norm1."},          {".in_layers.2.", ".conv1."},
                      {".emb_layers.1.", ".time_emb_proj."}, {".out_layers.0.", ".norm2."},
                      {".out_layers.3.", ".conv2."},         {".skip_connection.", ".conv_shortcut."}};
    file.rename([&](const std::string& key) { return withNewParts(withNewPrefix(key, prefixes), parts); });
    flattenPointwise(file, ".proj_");
    return file;
}

TensorFile fromLatentDiffusionVae(TensorFile file) {
    const std::string stage = hasKeyUnder(file, "first_stage_model.") ? "first_stage_model." : "";
    file.rename([&](const std::string& key) {
        const bool wanted = key.starts_with(stage) && !key.starts_with(stage + "loss.") &&
                            !key.starts_with(stage + "model_ema.");
        return wanted ? key.substr(stage.size()) : "";
    });

    Rules prefixes{{"encoder.down.", "encoder.down_blocks."}};
    const int64_t levels = moduleListSize(file, "decoder.up");
    for (int64_t l = 0; l < levels; ++l) {  // numbered from the finest, not in the order run
        prefixes.emplace_back(fmt::format("decoder.up.{}.", l),
                              fmt::format("decoder.up_blocks.{}.", levels - 1 - l));
    }
    const Rules parts{{".block.", ".resnets."},
                      {".downsample.", ".downsamplers.0."},
                      {".upsample.", ".upsamplers.0."},
                      {".nin_shortcut.", ".conv_shortcut."},
                      {".norm_out.", ".conv_norm_out."},
                      {".mid.block_1.", ".mid_block.resnets.0."},
                      {".mid.block_2.", ".mid_block.resnets.1."},
                      {".attn_1.norm.", ".attn_1.group_norm."},
                      {".attn_1.q.", ".attn_1.to_q."},
                      {".attn_1.k.", ".attn_1.to_k."},
                      {".attn_1.v.", ".attn_1.to_v."},
                      {".attn_1.proj_out.", ".attn_1.to_out.0."},
                      {".mid.attn_1.", ".mid_block.attentions.0."}};
    file.rename([&](const std::string& key) { return withNewParts(withNewPrefix(key, prefixes), parts); });
    flattenPointwise(file, ".attentions.");
    return file;
}

TensorFile fromOpenClipText(TensorFile file) {
    const int64_t layers = moduleListSize(file, "transformer.resblocks") - 1;
    const std::array<std::string, 5> unused{"visual.", "text_projection", "logit_scale", "attn_mask",
                                            fmt::format("transformer.resblocks.{}.", layers)};
    const Rules prefixes{{"token_embedding.", "text_model.embeddings.token_embedding."},
                         {"positional_embedding", "text_model.embeddings.position_embedding.weight"},
                         {"transformer.resblocks.", "text_model.encoder.layers."},
                         {"ln_final.", "text_model.final_layer_norm."}};
    const Rules parts{{".ln_1.", ".layer_norm1."},
                      {".ln_2.", ".layer_norm2."},
                      {".c_fc.", ".fc1."},
                      {".c_proj.", ".fc2."},
                      {".attn.", ".self_attn."}};
    file.rename([&](const std::string& key) {
        const bool wanted =
            std::ranges::none_of(unused, [&](const auto& prefix) { return key.starts_with(prefix); });
        return wanted ? withNewParts(withNewPrefix(key, prefixes), parts) : "";
    });
    for (int64_t i = 0; i < layers; ++i) {
        for (const char* kind : {"weight", "bias"}) {
            const auto name = [&](std::string_view stem) {
                return fmt::format("text_model.encoder.layers.{}.self_attn.{}{}", i, stem, kind);
            };
            file.split(name("in_proj_"), {name("q_proj."), name("k_proj."), name("v_proj.")});
        }
    }
    return file;
}

AutoencoderConfig inferVaeConfig(const TensorFile& file) {
    AutoencoderConfig config{.widths = {},
                             .layersPerBlock = moduleListSize(file, "encoder.down_blocks.0.resnets"),
                             .latentChannels = dimOf(file, "post_quant_conv.weight", 0)};
    const int64_t levels = std::clamp<int64_t>(moduleListSize(file, "encoder.down_blocks"), 1, 12);
    for (int64_t l = 0; l < levels; ++l) {
        config.widths.push_back(
            dimOf(file, fmt::format("encoder.down_blocks.{}.resnets.0.conv1.weight", l), 0));
        if (config.widths.back() % config.groups != 0)
            throw BadInput("{} has widths that are not multiples of {}", file.path().string(), config.groups);
    }
    return config;
}

ClipTextConfig inferTextConfig(const TensorFile& file) {
    constexpr int64_t headSize = 64;
    const std::string tokens = "text_model.embeddings.token_embedding.weight";
    const int64_t width = dimOf(file, tokens, 1);
    if (width % headSize != 0)
        throw BadInput("{} has a width that is not a multiple of {}", file.path().string(), headSize);
    const ClipEncoderConfig encoder{.width = width,
                                    .mlpWidth = dimOf(file, "text_model.encoder.layers.0.mlp.fc1.weight", 0),
                                    .layers = moduleListSize(file, "text_model.encoder.layers"),
                                    .heads = width / headSize,
                                    .quickGelu = false};
    return {encoder, dimOf(file, tokens, 0),
            dimOf(file, "text_model.embeddings.position_embedding.weight", 0)};
}

}  // namespace reelsmith
