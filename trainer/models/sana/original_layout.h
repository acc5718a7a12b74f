#pragma once

// The keys of NVlabs/Sana, which also fuses the projections of attention.

#include "trainer/weights/parameter_set.h"

namespace reelsmith::sana {

/// Gives a file of that program diffusers' keys. Leaves any other as it is.
void convertFromOriginal(TensorFile& file);

/// With any adapters merged, and with the two buffers that the original program expects and does not use.
NamedTensors originalStateDict(const ParameterSet& parameters, at::ScalarType type);

}  // namespace reelsmith::sana
