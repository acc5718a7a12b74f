#pragma once

#include "trainer/config/config.h"

namespace reelsmith {

inline constexpr auto loraFormatKey = "reelsmith.lora_format";
inline constexpr auto loraFormat = "1";
inline constexpr auto loraExpertKey = "expert";
inline constexpr auto loraArchitectureKey = "architecture";

/// The metadata of an exported LoRA: its format, its recipe, and as "reelsmith.KEY" each setting that affects
/// previews, except the prompts. A local path is reduced to its last component.
std::map<std::string, std::string> loraMetadata(const Config& config);

}  // namespace reelsmith
