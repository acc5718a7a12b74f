#pragma once

#include "trainer/formats/tensor_info.h"

namespace reelsmith {

/// Indexes the tensors of a safetensors or PyTorch file, detected by content. Each is checked to lie within
/// `file`, and no tensor data is read. Throws BadInput with the cause.
TensorIndex indexTensors(std::string_view file);

/// Whether these bytes are JSON, as the index of a sharded model is, and not a file of tensors.
bool isShardIndex(std::string_view file);

}  // namespace reelsmith
