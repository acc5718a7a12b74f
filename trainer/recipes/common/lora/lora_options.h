#pragma once

#include "trainer/config/config.h"
#include "trainer/config/recipe/recipe_info.h"

namespace reelsmith {

/// The settings of loraSettings(). The defaults mean no LoRA.
struct LoraOptions {
    int64_t rank = 0;
    double scale = 1;  ///< alpha / rank
    double dropout = 0;
    TextList targetModules;              ///< patterns of layer names; empty means the recipe's default layers
    std::string initialWeights;          ///< the path or hf:// address of a LoRA to start from
    std::string initialLowNoiseWeights;  ///< the same for a low-noise expert
    bool mergeOnExport = false;
    LoraExportInfo exportInfo;
    std::map<std::string, std::string> metadata;  ///< for the header of an exported file

    static LoraOptions from(const Config& config);

    bool isEnabled() const { return rank > 0; }
    /// Whether an export is the adapters alone, and not the whole model.
    bool exportsAdapters() const { return isEnabled() && !mergeOnExport; }
};

}  // namespace reelsmith
