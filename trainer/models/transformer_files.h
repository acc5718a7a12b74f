#pragma once

// SANA-Video's and Wan's transformers on disk, in diffusers' layout or that of their own programs.

#include "trainer/models/spec/family_spec.h"
#include "trainer/models/video_transformer.h"

namespace reelsmith {

/// The weights in a folder or a file, under diffusers' keys. Of a checkpoint of SANA's distillation it takes
/// the `section` (generator or critic), or else the generator; "teacher" refuses one. Throws BadInput unless
/// the keys are of either family.
TensorFile openTransformer(const fs::path& place, const std::string& section = "generator");

/// The sizes, if a config.json gives them all. Needs no weights. Throws BadInput for a transformer, or a
/// pipeline around it, that does more than is implemented.
std::optional<TransformerSizes> readTransformerConfig(const fs::path& given);

/// As readTransformerConfig(), or else from the shapes of the weights there. Throws BadInput.
TransformerSizes readTransformerSizes(const fs::path& place);

/// One of Wan's keys, or of a LoRA of it, as the original program and ComfyUI spell it.
std::string toOriginalWanKey(const std::string& key);

// These write with any adapters merged, and take the tensors through ParameterSet::value().

/// A folder that diffusers loads.
void writeDiffusersTransformer(const fs::path& folder, const ParameterSet& parameters,
                               const TransformerSizes& sizes, at::ScalarType type);
/// One file with the original keys, which ComfyUI loads.
void writeOriginalWan(const fs::path& file, const ParameterSet& parameters, at::ScalarType type);
/// With the original keys, and the two buffers that the original program wants but does not use here.
NamedTensors originalSanaTensors(const ParameterSet& parameters, const TransformerSizes& sizes,
                                 at::ScalarType type);

}  // namespace reelsmith
