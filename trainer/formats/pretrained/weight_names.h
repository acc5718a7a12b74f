#pragma once

#include <optional>
#include <set>
#include <string>

namespace reelsmith {

/// Which of the files in one network's folder to read its weights from: a file of tensors or an index of
/// shards. Full precision comes before the fp16 and bf16 variants, and then safetensors before PyTorch's
/// format. A name that neither diffusers nor transformers gives is taken if no other could be meant.
std::optional<std::string> chooseWeightsFile(const std::set<std::string>& names);

/// Whether diffusers or transformers gives this name to weights, so that the config.json beside them is
/// theirs.
bool isStandardWeightsName(const std::string& name);

/// Whether a file of this name could be given as a network's weights. A shard cannot, but its index can.
bool isWeightsFileName(const std::string& name);

}  // namespace reelsmith
