#pragma once

#include "trainer/recipes/common/lora/lora_training.h"

namespace reelsmith {

/// A layer's prefix, which ends in a dot, in the original program's names.
std::string originalLayer(const LoraModel& network, const std::string& layer);

/// Has the networks' adapters start as those in `file`, whichever program spelt its keys, and rescaled so
/// that they add the same. Keys that name no network are the first one's. Throws BadInput unless each fits.
void loadLoraWeights(const TensorFile& file, const std::vector<LoraModel>& networks, Log& log);

}  // namespace reelsmith
