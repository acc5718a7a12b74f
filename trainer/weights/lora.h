#pragma once

#include "trainer/weights/parameter_set.h"

namespace reelsmith {

// The names of a layer's adapter, as PEFT has them.
inline constexpr auto loraA = "lora_A.weight";  // [rank,in]
inline constexpr auto loraB = "lora_B.weight";  // [out,rank]

bool isLoraKey(const std::string& name);

/// A key of any usual spelling (`processor.to_q_lora.down`, `to_q.lora.down`, `to_q.lora_down`) in ours.
std::string toPeftKey(std::string name);
/// Ours as the attention processors of early diffusers spelt it: `processor.to_q_lora.down.weight`.
std::string toProcessorKey(const std::string& name);

/// Has `parameters` start with the adapters in `file` added to their layers' weights. The file's keys must be
/// the network's, in any spelling above. Throws BadInput, naming those that fit no layer.
void mergeLora(ParameterSet& parameters, TensorFile file, double strength);

/// The loaded adapters of a network, scaled so that up × down is what each adds. Throws as stateDict() does.
NamedTensors loraStateDict(const ParameterSet& parameters, at::ScalarType type);

}  // namespace reelsmith
