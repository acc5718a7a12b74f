#pragma once

// A network's tensors for export. It need not be loaded: they are then read one at a time.

#include "trainer/weights/parameter_set.h"

namespace reelsmith {

/// `tensor` converted and detached. Throws BadInput, with its name, if a value is then not finite.
Tensor toFiniteDtype(const std::string& name, const Tensor& tensor, at::ScalarType type);

/// One parameter, with its layer's LoRA merged into it.
Tensor mergedWeight(const ParameterSet& parameters, const std::string& name);

/// All parameters, or the chosen ones, with any LoRA merged. Throws as toFiniteDtype() does.
NamedTensors stateDict(const ParameterSet& parameters, at::ScalarType type, const NameFilter& chosen = {});

/// Only the LoRA, scaled so that lora_B × lora_A is what each adapter adds. Throws likewise.
NamedTensors loraStateDict(const ParameterSet& parameters, at::ScalarType type);

}  // namespace reelsmith
