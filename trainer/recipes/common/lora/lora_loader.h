#pragma once

#include "trainer/base/log.h"
#include "trainer/config/config.h"
#include "trainer/recipes/common/lora/lora_model.h"

namespace reelsmith {

/// Binds the adapters of `models` to those in `file`, whose keys may be those of diffusers, PEFT, kohya or
/// ComfyUI, rescales them from the file's alpha to the models', and pads those of a lower rank. Keys that
/// name no model belong to the first. Throws BadInput unless every key fits and every value is finite.
void loadLoraWeights(const Config& config, const TensorFile& file, const std::vector<LoraModel>& models,
                     Log& log);

}  // namespace reelsmith
