#include "trainer/recipes/common/video/lora.h"

#include "trainer/recipes/common/lora/lora_export.h"

namespace reelsmith {

Weights injectTransformerAdapters(ParameterSet& parameters, const LoraOptions& options,
                                  const ModelFamily& family) {
    return configureLora(parameters, options, std::bind_front(&ModelFamily::isLoraTarget, &family));
}

LoraModel transformerLoraModel(ParameterSet& parameters, const ModelFamily& family,
                               const std::string& denoiser) {
    LoraModel model{denoiser + ".", &parameters, family.comfyKeyRename()};
    if (model.toOriginal) model.comfy = LoraModel::ComfyLayout::OriginalKeys;
    return model;
}

void exportTransformerLora(const fs::path& folder, const LoraOptions& options, const ModelFamily& family,
                           const std::map<std::string, ParameterSet*>& transformers, at::ScalarType type) {
    std::map<std::string, std::string> metadata;
    if (options.exportInfo.recordsArchitecture) metadata["architecture"] = family.spec().name;
    for (const auto& [name, parameters] : transformers) {
        saveLoraWeights(transformers.size() == 1 ? folder : folder / name, options,
                        {transformerLoraModel(*parameters, family)}, type, metadata);
    }
}

}  // namespace reelsmith
