#pragma once

#include "trainer/weights/parameter_set.h"

namespace reelsmith {

/// One network of a LoRA run, and how LoRA files name its layers. It need not have any adapter.
struct LoraModel {
    std::string prefix;  ///< of its keys in diffusers' files, such as "transformer."
    ParameterSet* parameters;
    /// Converts a key to the original implementation's; null if they are the same.
    TensorFile::Rename toOriginal;
    enum class ComfyLayout : uint8_t { None, OriginalKeys, FlatDiffusersKeys } comfy = ComfyLayout::None;
    std::string expert;        ///< as in DenoiserSpec
    std::string architecture;  ///< of a video transformer, for the metadata

    /// The original implementation's name of `layer`. Both end in a dot.
    std::string originalLayer(const std::string& layer) const {
        if (!toOriginal) return layer;
        const std::string weight = toOriginal(layer + "weight");
        return weight.substr(0, weight.rfind('.') + 1);
    }
};

}  // namespace reelsmith
