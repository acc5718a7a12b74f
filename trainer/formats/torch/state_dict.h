#pragma once

#include "trainer/formats/torch/torch_tensor.h"

namespace reelsmith {

/// The state dict in an object saved by torch.save: the entry "state_dict", "model_state_dict", "model" or
/// "module" if there is one, and otherwise the whole object. Nested dicts and lists give dotted names, and
/// non-tensors are skipped. Throws BadInput, also if there is no tensor.
TensorIndex indexStateDict(const PickleValue& root, const Storages& storages);

}  // namespace reelsmith
