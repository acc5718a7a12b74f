#include "trainer/recipes/common/video/lora.h"

#include "trainer/recipes/common/lora/lora_export.h"
#include "trainer/recipes/common/lora/lora_metadata.h"

namespace reelsmith {

Weights injectTransformerAdapters(ParameterSet& parameters, const LoraOptions& options,
                                  const ModelFamily& family) {
    return configureLora(parameters, options, std::bind_front(&ModelFamily::isLoraTarget, &family));
}

LoraModel transformerLoraModel(ParameterSet& parameters, const ModelFamily& family,
                               const DenoiserSpec& denoiser, const std::string& architecture) {
    LoraModel model{.prefix = DenoiserSpec().name + ".",
                    .parameters = &parameters,
                    .toOriginal = family.comfyKeyRename(),
                    .expert = denoiser.expert,
                    .architecture = architecture.empty() ? std::string(family.spec().name) : architecture};
    if (model.toOriginal) model.comfy = LoraModel::ComfyLayout::OriginalKeys;
    return model;
}

void exportTransformerLora(const fs::path& folder, const LoraOptions& options, const ModelFamily& family,
                           const std::vector<LoraModel>& transformers, at::ScalarType type) {
    for (const LoraModel& transformer : transformers) {
        if (transformers.size() > 1 && transformer.expert.empty())
            throw std::logic_error("each of several denoisers needs the name of its expert");
        std::map<std::string, std::string> metadata;
        if (options.exportInfo.recordsArchitecture) metadata[loraArchitectureKey] = transformer.architecture;
        if (options.exportInfo.sampler == "auto") metadata["sampler"] = family.spec().sampler;
        for (const auto& [key, value] : transformer.parameters->lora.metadata) {
            if (options.metadata.contains(key) && options.metadata.at(key) == "auto") metadata[key] = value;
        }
        saveLoraWeights(folder, options, {transformer}, type, metadata);
    }
}

}  // namespace reelsmith
