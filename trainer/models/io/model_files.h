#pragma once

#include "trainer/base/json.h"
#include "trainer/weights/files/safetensors.h"

namespace reelsmith {

/// The config.json of one network's folder, which must describe the diffusers class `className`.
JsonFile readDiffusersConfig(const fs::path& folder, const std::string& className);

/// The config.json that describes the weights at `path`: that in a folder, or beside a file that is named as
/// diffusers and transformers name theirs.
std::optional<fs::path> findConfig(const fs::path& path);

/// The weights of one network: a file, or those that chooseWeightsFile() picks in a folder. If every name
/// starts with "model.", as under a Lightning module, that is dropped.
TensorFile openWeights(const fs::path& path);

/// ComfyUI's text encoders carry their SentencePiece model as a tensor of bytes.
inline constexpr const char* embeddedTokenizerKey = "spiece_model";

/// Makes the weights of a "scaled" fp8 file read as their true values, and drops the scales and markers.
/// Leaves any other file as it is. Throws BadInput.
void applyStoredScales(TensorFile& file);

// Both make the file's folder, and wait for the disk.
void writeWeights(const fs::path& file, const NamedTensors& tensors,
                  const std::map<std::string, std::string>& metadata = {});
void writeJson(const fs::path& file, const nlohmann::json& content);

}  // namespace reelsmith
