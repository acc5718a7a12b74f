#pragma once

#include "trainer/formats/tensor_info.h"

namespace reelsmith {

/// The format has no signature, so this asks whether the first 8 bytes could be the length of a header.
bool looksLikeSafetensors(std::string_view file);

TensorIndex indexSafetensors(std::string_view file);

}  // namespace reelsmith
