#pragma once

#include <map>
#include <string>

#include "trainer/formats/pickle/pickle.h"

namespace reelsmith {

/// What a checkpoint holds besides tensors, as safetensors' metadata would: the numbers and texts at its top
/// and in its state dict, and each small dictionary or config object there as JSON.
std::map<std::string, std::string> metadataOfCheckpoint(const PickleValue& root);

}  // namespace reelsmith
