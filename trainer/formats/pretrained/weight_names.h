#pragma once

#include <optional>
#include <set>
#include <string>

namespace reelsmith {

/// Chooses the weights file or shard index in one model's folder. Full precision comes before the fp16 and
/// bf16 variants, and then safetensors before PyTorch's format. A nonstandard name is accepted if it is the
/// only candidate.
std::optional<std::string> chooseWeightsFile(const std::set<std::string>& names);

/// Whether this is a weights name of diffusers or transformers, so that the config.json beside it applies.
bool isStandardWeightsName(const std::string& name);

/// Whether a file of this name can be loaded as a model's weights. A shard cannot, but its index can.
bool isWeightsFileName(const std::string& name);

}  // namespace reelsmith
