#pragma once

#include "trainer/base/json.h"
#include "trainer/weights/safetensors.h"

namespace reelsmith {

/// The config.json of one network's folder, which must describe the diffusers class `className`.
JsonFile readDiffusersConfig(const fs::path& folder, const std::string& className);

/// The weights of one network: a file, or those that chooseWeights() picks in a folder. If every name starts
/// with "model.", as under a Lightning module, that is dropped.
TensorFile openWeights(const fs::path& place);

// Both make the file's folder, and wait for the disk.
void writeWeights(const fs::path& file, const NamedTensors& tensors,
                  const std::map<std::string, std::string>& metadata = {});
void writeJson(const fs::path& file, const nlohmann::json& content);

}  // namespace reelsmith
