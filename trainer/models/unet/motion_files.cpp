#include "trainer/models/unet/motion_files.h"

#include <charconv>

#include "trainer/base/text/strings.h"
#include "trainer/models/io/key_table.h"
#include "trainer/models/io/model_files.h"
#include "trainer/weights/files/safetensors.h"
#include "trainer/weights/lora_files.h"

namespace reelsmith {
namespace {

// In the metadata of our exports, for what their keys cannot say.
constexpr auto formatMetadataKey = "reelsmith.motion_format";
constexpr auto normMetadataKey = "reelsmith.resnet_norm";
constexpr auto textWidthMetadataKey = "reelsmith.base_text_width";
constexpr auto headsMetadataKey = "reelsmith.motion_heads";

constexpr std::string_view temporalTransformerPart = ".temporal_transformer.";
constexpr std::string_view positionsKey = "attention_blocks.0.pos_encoder.pe";

constexpr std::array motionKeyParts{KeySpelling{".attention_blocks.0.pos_encoder.", ".pos_embed."},
                                    KeySpelling{".attention_blocks.0.", ".attn1."},
                                    KeySpelling{".attention_blocks.1.", ".attn2."},
                                    KeySpelling{".norms.0.", ".norm1."},
                                    KeySpelling{".norms.1.", ".norm2."},
                                    KeySpelling{".ff_norm.", ".norm3."}};

std::string secondPositionsKey(const std::string& first) {
    return replaceAll(first, ".attention_blocks.0.", ".attention_blocks.1.");
}

/// The config.json beside a MotionAdapter's weights.
std::optional<JsonFile> adapterConfig(const fs::path& weights) {
    const fs::path file = weights.parent_path() / "config.json";
    if (!weights.filename().string().starts_with("diffusion_pytorch_model") || !fs::exists(file))
        return std::nullopt;
    JsonFile config(file);
    if (config.get<std::string>("_class_name", "") != "MotionAdapter") return std::nullopt;
    config.expect("conv_in_channels", nullptr);
    return config;
}

void readMetadata(const TensorFile& file, MotionModuleInfo& info) {
    const auto metadata = safetensorsMetadata(file.path());
    if (!metadata.contains(formatMetadataKey)) return;
    if (metadata.at(formatMetadataKey) != "1")
        throw BadInput("{} is from a newer Reelsmith; update to open it", file.path().string());
    if (metadata.contains(normMetadataKey)) info.pooled = metadata.at(normMetadataKey) == "pooled";
    for (const auto& [key, field] :
         {std::pair(headsMetadataKey, &info.heads), std::pair(textWidthMetadataKey, &info.textWidth)}) {
        if (!metadata.contains(key)) continue;
        const std::string& text = metadata.at(key);
        int64_t number = 0;
        std::from_chars(text.data(), text.data() + text.size(), number);
        if (number < 1) throw BadInput("{} has a damaged {}", file.path().string(), key);
        *field = number;
    }
}

}  // namespace

std::string toOriginalMotionKey(std::string name) {
    if (!UNetMotionModel::isMotionKey(name) || name.find(temporalTransformerPart) != std::string::npos)
        return name;
    const size_t afterIndex = name.find('.', name.find('.', name.find("motion_modules.")) + 1);
    if (afterIndex != std::string::npos) name.replace(afterIndex, 1, temporalTransformerPart);
    return toOriginalSpelling(name, motionKeyParts);
}

std::string toDiffusersMotionKey(std::string name) {
    if (!UNetMotionModel::isMotionKey(name)) return name;
    return replaceAll(toDiffusersSpelling(name, motionKeyParts), temporalTransformerPart, ".");
}

TensorFile openMotionWeights(const fs::path& path) {
    TensorFile file = openWeights(path);
    file.dropCommonPrefix("unet.");
    file.rename(toOriginalMotionKey);
    std::vector<std::string> unpaired;  // diffusers keeps one table for both of a block's attentions
    for (const auto& entry : file.entries()) {
        if (entry.first.ends_with(positionsKey) && !file.entries().contains(secondPositionsKey(entry.first)))
            unpaired.push_back(entry.first);
    }
    for (const std::string& table : unpaired) file.alias(table, secondPositionsKey(table));
    return file;
}

std::optional<MotionModuleInfo> detectMotionModules(const TensorFile& file) {
    MotionModuleInfo info;
    std::set<std::string> blocks;
    for (const auto& [name, stored] : file.entries()) {
        if (!UNetMotionModel::isMotionKey(name)) continue;
        info.middle = info.middle || name.starts_with("mid_block.");
        if (name.ends_with(".ff_norm.weight"))
            blocks.insert(name.substr(name.rfind("transformer_blocks.") + 1));
        if (name.ends_with(positionsKey) && stored.shape.size() == 3 && stored.shape[1] > 0)
            info.positions = stored.shape[1];
    }
    if (blocks.empty()) return std::nullopt;
    info.blocks = std::ssize(blocks);

    const auto config = adapterConfig(file.path());
    if (config) {
        info.heads = config->size("motion_num_attention_heads", 8);
        if (!info.positions) info.positions = config->size("motion_max_seq_length", 32);
    }
    readMetadata(file, info);
    if (info.pooled) return info;
    if (info.middle || info.positions == 32) info.pooled = false;
    if (!info.middle && info.positions == 24) info.pooled = true;
    info.mayBeConvertedV1 = config && !info.middle && info.positions == 32;
    return info;
}

void bindMotion(ParameterSet& unet, TensorFile file) {
    if (file.entries().contains("conv_in.weight") && !file.entries().contains("conv_out.weight"))
        throw BadInput("{} has an input layer of its own, as PIA's modules do, which is not supported",
                       file.path().string());
    file.rename([](const std::string& name) { return UNetMotionModel::isMotionKey(name) ? name : ""; });
    unet.loader().bindPartial(std::move(file), UNetMotionModel::isMotionKey,
                              "the motion modules of this base model");
}

std::map<std::string, std::string> motionMetadata(const UNetMotionConfig& config) {
    return {{formatMetadataKey, "1"},
            {normMetadataKey, config.norm.pooled ? "pooled" : "per_frame"},
            {textWidthMetadataKey, std::to_string(config.textWidth)},
            {headsMetadataKey, std::to_string(config.motion.value().heads)}};
}

void writeMotionModules(const fs::path& folder, const NamedTensors& tensors, const UNetMotionConfig& config) {
    const MotionOptions& motion = config.motion.value();
    const auto metadata = motionMetadata(config);
    writeWeights(folder / "motion_module.safetensors", tensors, metadata);

    NamedTensors renamed;
    for (const auto& [name, tensor] : tensors) {
        if (!name.ends_with("attention_blocks.1.pos_encoder.pe"))
            renamed[toDiffusersMotionKey(name)] = tensor;
    }
    writeWeights(folder / "motion_adapter/diffusion_pytorch_model.safetensors", renamed, metadata);
    writeJson(folder / "motion_adapter/config.json",
              {{"_class_name", "MotionAdapter"},
               {"block_out_channels", config.widths},
               {"motion_layers_per_block", config.layersPerBlock},
               {"motion_transformer_layers_per_block", motion.blocks},
               {"motion_mid_block_layers_per_block", 1},
               {"motion_transformer_layers_per_mid_block", motion.blocks},
               {"motion_num_attention_heads", motion.heads},
               {"motion_norm_num_groups", config.norm.groups},
               {"motion_max_seq_length", motion.positions},
               {"use_motion_mid_block", config.useMotionMidBlock}});
}

void writeUnetLora(const fs::path& folder, const std::string& name, const NamedTensors& tensors,
                   const std::map<std::string, std::string>& metadata) {
    NamedTensors original;
    NamedTensors diffusers;
    for (const auto& [key, tensor] : tensors) {
        original[toProcessorKey(key)] = tensor;
        diffusers["unet." + toDiffusersMotionKey(key)] = tensor;
    }
    writeWeights(folder / (name + ".safetensors"), original, metadata);
    writeWeights(folder / name / "pytorch_lora_weights.safetensors", diffusers, metadata);
}

}  // namespace reelsmith
