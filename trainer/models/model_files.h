#pragma once

#include "trainer/base/json.h"
#include "trainer/weights/safetensors.h"

namespace reelsmith {

/// The config.json of one network's folder, which must describe the diffusers class `className`.
JsonFile readDiffusersConfig(const fs::path& folder, const std::string& className);

/// The weights in one network's folder. Full precision is preferred to an fp16 variant.
TensorFile openWeights(const fs::path& folder);

}  // namespace reelsmith
