#pragma once

#include "trainer/weights/tensor_file.h"

namespace reelsmith {

void writeSafetensors(const fs::path& path, const NamedTensors& tensors,
                      const std::map<std::string, std::string>& metadata = {});

}  // namespace reelsmith
