#pragma once

#include "trainer/engine/checkpoint/snapshot.h"
#include "trainer/recipes/common/lora/lora_model.h"
#include "trainer/recipes/common/lora/lora_options.h"

namespace reelsmith {

class ModelFamily;

/// Writes pytorch_lora_weights.safetensors and, for models that ComfyUI has, comfyui_lora.safetensors; with
/// the original keys, also musubi_lora.safetensors. An expert's name goes before these. The models need not
/// be loaded. `metadata` is added to that of `options`.
void saveLoraWeights(const fs::path& folder, const LoraOptions& options, const std::vector<LoraModel>& models,
                     at::ScalarType type, std::map<std::string, std::string> metadata = {});

/// Writes a UNet recipe's LoRA in all the layouts of its recipe. `networks` are by their names in a
/// checkpoint, and need not be loaded.
void exportLora(const fs::path& folder, const LoraOptions& options,
                const std::map<std::string, ParameterSet*>& networks, at::ScalarType type);

/// The adapters in a checkpoint, which can be exported without their base model.
class LoraCheckpoint {
public:
    /// Nothing unless `config` exports an unmerged LoRA, and the checkpoint has all of it.
    static std::optional<LoraCheckpoint> open(const Config& config, const fs::path& checkpoint,
                                              const Manifest& manifest, WeightKind kind);

    void exportTo(const fs::path& folder, const Config& config, at::ScalarType type);

private:
    std::map<std::string, ParameterSet> networks_;
    const ModelFamily* family_ = nullptr;  // if the networks are video transformers
};

}  // namespace reelsmith
