#pragma once

// LoRA on the transformers of a model family.

#include "trainer/models/family.h"
#include "trainer/recipes/common/lora/lora_training.h"

namespace reelsmith {

/// The root scope of a transformer, with the family's default targets.
Weights injectTransformerAdapters(ParameterSet& parameters, const LoraOptions& options,
                                  const ModelFamily& family);

LoraModel transformerLoraModel(ParameterSet& parameters, const ModelFamily& family,
                               const std::string& denoiser = DenoiserSpec().name);

/// Writes the LoRA files of one transformer into `folder`. Several have the same keys, so each gets a
/// subfolder with its name. They need not be loaded.
void exportTransformerLora(const fs::path& folder, const LoraOptions& options, const ModelFamily& family,
                           const std::map<std::string, ParameterSet*>& transformers, at::ScalarType type);

}  // namespace reelsmith
