#include "trainer/models/unet/motion_files.h"

#include <charconv>

#include "trainer/base/text/strings.h"
#include "trainer/models/io/model_files.h"
#include "trainer/weights/files/safetensors.h"
#include "trainer/weights/lora.h"

namespace reelsmith {
namespace {

// In the metadata of our exports, for what their keys cannot say.
constexpr auto formatNote = "reelsmith.motion_format";
constexpr auto normNote = "reelsmith.resnet_norm";
constexpr auto textNote = "reelsmith.base_text_width";
constexpr auto headsNote = "reelsmith.motion_heads";

constexpr std::string_view wrapper = ".temporal_transformer.";
constexpr std::string_view positionsKey = "attention_blocks.0.pos_encoder.pe";

struct Spelling {
    std::string_view original;
    std::string_view diffusers;
};
constexpr std::array motionSpellings{Spelling{".attention_blocks.0.pos_encoder.", ".pos_embed."},
                                     Spelling{".attention_blocks.0.", ".attn1."},
                                     Spelling{".attention_blocks.1.", ".attn2."},
                                     Spelling{".norms.0.", ".norm1."},
                                     Spelling{".norms.1.", ".norm2."},
                                     Spelling{".ff_norm.", ".norm3."}};

std::string secondTableOf(const std::string& first) {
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

void readNotes(const TensorFile& file, MotionModuleInfo& facts) {
    const auto notes = safetensorsMetadata(file.path());
    if (!notes.contains(formatNote)) return;
    if (notes.at(formatNote) != "1")
        throw BadInput("{} is from a newer Reelsmith; update to open it", file.path().string());
    if (notes.contains(normNote)) facts.pooled = notes.at(normNote) == "pooled";
    for (const auto& [note, fact] :
         {std::pair(headsNote, &facts.heads), std::pair(textNote, &facts.textWidth)}) {
        if (!notes.contains(note)) continue;
        const std::string& text = notes.at(note);
        int64_t number = 0;
        std::from_chars(text.data(), text.data() + text.size(), number);
        if (number < 1) throw BadInput("{} has a damaged {}", file.path().string(), note);
        *fact = number;
    }
}

}  // namespace

std::string toOriginalMotionKey(std::string name) {
    if (!UNetMotionModel::isMotionKey(name) || name.find(wrapper) != std::string::npos) return name;
    const size_t afterIndex = name.find('.', name.find('.', name.find("motion_modules.")) + 1);
    if (afterIndex != std::string::npos) name.replace(afterIndex, 1, wrapper);
    for (const auto& [original, diffusers] : motionSpellings)
        name = replaceAll(std::move(name), diffusers, original);
    return name;
}

std::string toDiffusersMotionKey(std::string name) {
    if (!UNetMotionModel::isMotionKey(name)) return name;
    for (const auto& [original, diffusers] : motionSpellings)
        name = replaceAll(std::move(name), original, diffusers);
    return replaceAll(std::move(name), wrapper, ".");
}

TensorFile openMotionWeights(const fs::path& place) {
    TensorFile file = openWeights(place);
    file.dropCommonPrefix("unet.");
    file.rename(toOriginalMotionKey);
    std::vector<std::string> lone;  // diffusers keeps one table for both of a block's attentions
    for (const auto& entry : file.entries()) {
        if (entry.first.ends_with(positionsKey) && !file.entries().contains(secondTableOf(entry.first)))
            lone.push_back(entry.first);
    }
    for (const std::string& table : lone) file.alias(table, secondTableOf(table));
    return file;
}

std::optional<MotionModuleInfo> detectMotionModules(const TensorFile& file) {
    MotionModuleInfo facts;
    std::set<std::string> blocks;
    for (const auto& [name, stored] : file.entries()) {
        if (!UNetMotionModel::isMotionKey(name)) continue;
        facts.middle = facts.middle || name.starts_with("mid_block.");
        if (name.ends_with(".ff_norm.weight"))
            blocks.insert(name.substr(name.rfind("transformer_blocks.") + 1));
        if (name.ends_with(positionsKey) && stored.shape.size() == 3 && stored.shape[1] > 0)
            facts.positions = stored.shape[1];
    }
    if (blocks.empty()) return std::nullopt;
    facts.blocks = std::ssize(blocks);

    const auto config = adapterConfig(file.path());
    if (config) {
        facts.heads = config->size("motion_num_attention_heads", 8);
        if (!facts.positions) facts.positions = config->size("motion_max_seq_length", 32);
    }
    readNotes(file, facts);
    if (facts.pooled) return facts;
    if (facts.middle || facts.positions == 32) facts.pooled = false;
    if (!facts.middle && facts.positions == 24) facts.pooled = true;
    facts.mayBeConvertedV1 = config && !facts.middle && facts.positions == 32;
    return facts;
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
    return {{formatNote, "1"},
            {normNote, config.norm.pooled ? "pooled" : "per_frame"},
            {textNote, std::to_string(config.textWidth)},
            {headsNote, std::to_string(config.motion.value().heads)}};
}

void writeMotionModules(const fs::path& folder, const NamedTensors& tensors, const UNetMotionConfig& config) {
    const MotionOptions& motion = config.motion.value();
    const auto notes = motionMetadata(config);
    writeWeights(folder / "motion_module.safetensors", tensors, notes);

    NamedTensors renamed;
    for (const auto& [name, tensor] : tensors) {
        if (!name.ends_with("attention_blocks.1.pos_encoder.pe"))
            renamed[toDiffusersMotionKey(name)] = tensor;
    }
    writeWeights(folder / "motion_adapter/diffusion_pytorch_model.safetensors", renamed, notes);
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
                   const std::map<std::string, std::string>& notes) {
    NamedTensors original;
    NamedTensors diffusers;
    for (const auto& [key, tensor] : tensors) {
        original[toProcessorKey(key)] = tensor;
        diffusers["unet." + toDiffusersMotionKey(key)] = tensor;
    }
    writeWeights(folder / (name + ".safetensors"), original, notes);
    writeWeights(folder / name / "pytorch_lora_weights.safetensors", diffusers, notes);
}

}  // namespace reelsmith
