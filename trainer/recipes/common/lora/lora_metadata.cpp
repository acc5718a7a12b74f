#include "trainer/recipes/common/lora/lora_metadata.h"

#include <algorithm>
#include <array>

#include "trainer/base/json.h"

namespace reelsmith {
namespace {

bool affectsPreviews(const Setting& setting) {
    constexpr std::array otherKeys{"data.trigger_word", "data.width",         "data.height",   "data.frames",
                                   "data.switch_at",    "model.motion_score", "model.boundary"};
    if (std::ranges::find(otherKeys, setting.key) != otherKeys.end()) return true;
    if (setting.key.starts_with("model.lora_start") || setting.key == "model.lora_file_alpha" ||
        setting.key == "preview.every" || setting.key.ends_with("lora_strengths"))
        return false;
    const std::string section = setting.section();
    if (section == "model" || section == "diffusion" || section == "anchor") return setting.fixedInRun;
    // Prompts and paths are the user's own, and a LoRA is often published.
    if (section == "sample" || section == "preview")
        return !setting.hasPaths() && setting.type != SettingType::Text && setting.type != SettingType::Lines;
    return section == "rollout";
}

std::string publicName(const std::string& address) {
    if (hasScheme(address)) return address;
    const fs::path path(address);
    return (path.has_filename() ? path : path.parent_path()).filename();
}

/// Text as it is, and a list as JSON.
std::string metadataValue(const Setting& setting, const Value& value) {
    if (const auto* list = std::get_if<TextList>(&value)) return dumpJson(*list);
    const auto* text = std::get_if<std::string>(&value);
    if (text == nullptr) return formatValue(value);
    // Through JSON, since a header holds only UTF-8 and a file's name need not be that.
    return parseJson(dumpJson(setting.isPath() ? publicName(*text) : *text)).get<std::string>();
}

}  // namespace

std::map<std::string, std::string> loraMetadata(const Config& config) {
    std::map<std::string, std::string> metadata{{loraFormatKey, loraFormat},
                                                {"reelsmith.recipe", config.schema().recipe}};
    for (const Setting& setting : config.schema().settings) {
        if (affectsPreviews(setting))
            metadata["reelsmith." + setting.key] = metadataValue(setting, config.value(setting.key));
    }
    if (std::holds_alternative<std::string>(config.value("model.lora_alpha")))
        metadata["reelsmith.model.lora_alpha"] = formatValue(config.value("model.lora_rank"));
    return metadata;
}

}  // namespace reelsmith
