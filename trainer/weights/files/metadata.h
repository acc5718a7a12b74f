#pragma once

#include <map>

#include "trainer/base/io/files.h"

namespace reelsmith {

/// What a file that TensorFile has opened says besides its tensors: a safetensors header's texts, or the
/// plain values in a PyTorch file. None for an index of shards.
std::map<std::string, std::string> weightsMetadata(const fs::path& path);

}  // namespace reelsmith
