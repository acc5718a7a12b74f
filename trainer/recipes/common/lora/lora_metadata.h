#pragma once

#include "trainer/config/config.h"

namespace reelsmith {

inline constexpr auto loraFormatKey = "reelsmith.lora_format";
inline constexpr auto loraFormat = "1";

/// The metadata of an exported LoRA: its format, its recipe, and as "reelsmith.KEY" each setting that decides
/// what a preview shows, except the prompts. Of a path on this machine, only the last name is given away.
std::map<std::string, std::string> loraMetadata(const Config& config);

}  // namespace reelsmith
