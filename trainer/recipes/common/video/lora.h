#pragma once

// LoRA on the transformers of a model family.

#include "trainer/models/family.h"
#include "trainer/recipes/common/lora/lora_training.h"

namespace reelsmith {

/// The root scope of a transformer, with the family's default targets.
Weights injectTransformerAdapters(ParameterSet& parameters, const LoraOptions& options,
                                  const ModelFamily& family);

/// Each expert has the keys of a single transformer. An empty `architecture` is the family's name.
LoraModel transformerLoraModel(ParameterSet& parameters, const ModelFamily& family,
                               const DenoiserSpec& denoiser = {}, const std::string& architecture = {});

/// Writes the LoRA files of each transformer into `folder`, named for its expert. They need not be loaded.
void exportTransformerLora(const fs::path& folder, const LoraOptions& options, const ModelFamily& family,
                           const std::vector<LoraModel>& transformers, at::ScalarType type);

}  // namespace reelsmith
