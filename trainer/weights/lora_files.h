#pragma once

// LoRA files, in the spellings of the programs that write them.

#include "trainer/weights/parameter_set.h"

namespace reelsmith {

/// A key of any usual spelling (`processor.to_q_lora.down`, `to_q.lora.down`, `to_q.lora_down`) in PEFT's.
std::string toPeftKey(std::string name);
/// PEFT's as the attention processors of early diffusers spelt it: `processor.to_q_lora.down.weight`.
std::string toProcessorKey(const std::string& name);

/// Has `parameters` start with the adapters in `file` added to their layers' weights. The file's keys must be
/// the network's, in any spelling above. Throws BadInput, naming those that fit no layer. An adapter with no
/// alpha tensor counts `scaleOf` its layer, which ends in a dot, and its rank.
void mergeLora(ParameterSet& parameters, TensorFile file, double strength,
               const std::function<double(const std::string& layer, int64_t rank)>& scaleOf);

}  // namespace reelsmith
