#pragma once

// Sets a recipe's networks up for LoRA training, as PEFT's get_peft_model() does.

#include "trainer/base/log.h"
#include "trainer/recipes/common/lora/lora_model.h"
#include "trainer/recipes/common/lora/lora_options.h"
#include "trainer/weights/weights.h"

namespace reelsmith {

/// Returns the root scope of `parameters`, under which each target layer declares an adapter. The filters
/// take a layer's prefix: `defaultTargets` applies if the user names no targets, and `scope` always.
Weights configureLora(ParameterSet& parameters, const LoraOptions& options, NameFilter defaultTargets,
                      NameFilter scope = {});

/// The default targets in a UNet: to_q, to_k, to_v, to_out and their like.
bool isAttentionProjection(const std::string& layer);

/// Checks the targets, freezes the base weights, whose files must be attached already, and attaches the file
/// of any LoRA to start from. Of experts, `models` has those that train. Without a LoRA, it refuses the
/// settings that need one. Throws ConfigError.
void prepareLoraTraining(const Config& config, const LoraOptions& options,
                         const std::vector<LoraModel>& models, Log& log);

}  // namespace reelsmith
