#pragma once

#include "trainer/formats/torch/torch_tensor.h"

namespace reelsmith {

/// The weights in what torch.save was given: the dictionary under "state_dict", "model" or "module" if there
/// is one, and otherwise all of it. Nested dictionaries and lists give dotted names, and all that is not a
/// tensor is passed over. Throws BadInput, also if there is no tensor.
TensorIndex indexStateDict(const PickleValue& root, const Storages& storages);

}  // namespace reelsmith
