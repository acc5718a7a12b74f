#pragma once

#include "trainer/formats/tensor_info.h"

namespace reelsmith {

/// torch.save's zip format, since PyTorch 1.6: one pickle, and a record for each storage.
TensorIndex indexTorchZip(std::string_view file);

/// torch.save's legacy format: five pickles, then each storage after its length.
TensorIndex indexTorchLegacy(std::string_view file);

/// The plain values in a file of either format, as metadataOfCheckpoint() gives them.
std::map<std::string, std::string> torchMetadata(std::string_view file);

}  // namespace reelsmith
