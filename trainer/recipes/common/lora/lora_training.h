#pragma once

// LoRA as loraSettings() describes it, for any recipe.

#include "trainer/base/log.h"
#include "trainer/config/config.h"
#include "trainer/weights/weights.h"

namespace reelsmith {

/// Plans adapters as the settings say (none at rank 0) and returns the root. `usual` and `part` are given a
/// layer's prefix; `part`, if any, limits the user's patterns too.
Weights injectAdapters(ParameterSet& parameters, const Config& config, NameFilter usual,
                       NameFilter part = {});

/// The `usual` layers of a UNet: to_q, to_k, to_v, to_out and their like.
bool isAttentionProjection(const std::string& layer);

/// A network of a LoRA run. One that has no adapters is only checked and frozen.
struct LoraModel {
    std::string prefix;  ///< in diffusers' files, such as "transformer."
    ParameterSet* parameters;
    /// One of our keys in the original program's names; null if they are the same.
    TensorFile::Rename toOriginal;
    enum class ComfyLayout : uint8_t { None, OriginalKeys, FlatDiffusersKeys } comfy = ComfyLayout::None;
};

/// After the base weights are bound. Checks the patterns, freezes all but the adapters, binds
/// model.lora_start. At rank 0, it refuses the settings that need a rank. Throws ConfigError.
void prepareLoraTraining(const Config& config, const std::vector<LoraModel>& networks, Log& log);

/// A rank above 0, and not export.merge.
bool exportsAdapters(const Config& config);

/// Writes pytorch_lora_weights.safetensors and, for networks that ComfyUI has, comfyui_lora.safetensors. The
/// networks need not be loaded. `moreNotes` join the metadata as they are.
void saveLoraWeights(const fs::path& folder, const Config& config, const std::vector<LoraModel>& networks,
                     at::ScalarType type, std::map<std::string, std::string> moreNotes = {});

}  // namespace reelsmith
