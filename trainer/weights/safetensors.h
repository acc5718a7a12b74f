#pragma once

#include "trainer/weights/tensor_file.h"

namespace reelsmith {

void writeSafetensors(const fs::path& path, const NamedTensors& tensors);

}  // namespace reelsmith
