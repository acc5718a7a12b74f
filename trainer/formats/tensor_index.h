#pragma once

#include "trainer/formats/tensor_info.h"

namespace reelsmith {

/// The tensors in the bytes of a safetensors or PyTorch file, which is recognised by its content. Every
/// element of each lies within `file`, and none is touched. Throws BadInput with the cause.
TensorIndex indexTensors(std::string_view file);

/// Whether these bytes are JSON, as the index of a sharded model is, and not a file of tensors.
bool isShardIndex(std::string_view file);

}  // namespace reelsmith
