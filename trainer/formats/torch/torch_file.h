#pragma once

#include "trainer/formats/tensor_info.h"

namespace reelsmith {

/// What torch.save writes since PyTorch 1.6: a zip archive of one pickle and a member for each storage.
TensorIndex indexTorchZip(std::string_view file);

/// What it wrote before: five pickles, then each storage after its length.
TensorIndex indexTorchLegacy(std::string_view file);

}  // namespace reelsmith
