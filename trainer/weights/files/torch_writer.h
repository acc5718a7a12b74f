#pragma once

#include "trainer/base/io/files.h"
#include "trainer/weights/tensor.h"

namespace reelsmith {

/// What torch.save writes for {"epoch": 0, "global_step": 0, section: tensors}, which torch.load reads
/// with weights_only. For programs that take nothing else.
void writeTorchCheckpoint(const fs::path& file, const NamedTensors& tensors,
                          const std::string& section = "state_dict");

}  // namespace reelsmith
