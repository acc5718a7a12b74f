#include "trainer/recipes/common/lora/lora_export.h"

#include "trainer/base/text/strings.h"
#include "trainer/models/family_registry.h"
#include "trainer/models/io/model_files.h"
#include "trainer/models/unet/motion_files.h"
#include "trainer/recipes/common/lora/lora_keys.h"
#include "trainer/recipes/common/lora/lora_metadata.h"
#include "trainer/recipes/common/lora/lora_training.h"
#include "trainer/recipes/common/video/lora.h"
#include "trainer/weights/lora_files.h"
#include "trainer/weights/state_dict.h"

namespace reelsmith {
namespace {

/// What kohya's trainers call `layer`, which ends in a dot.
std::string kohyaModule(const std::string& layer) {
    return "lora_unet_" + flattenedKey(layer.substr(0, layer.size() - 1));
}

/// A LoRA's tensors, under the keys of each program that loads it.
struct LoraLayouts {
    NamedTensors diffusers;
    NamedTensors comfy;
    NamedTensors musubi;

    void add(const LoraModel& model, const std::string& key, const Tensor& tensor) {
        const bool isDown = key.ends_with(loraA);
        const std::string layer = key.substr(0, key.rfind(isDown ? loraA : loraB));
        const char* kohyaMatrix = isDown ? ".lora_down.weight" : ".lora_up.weight";
        diffusers[model.prefix + toDiffusersMotionKey(key)] = tensor;
        if (model.comfy == LoraModel::ComfyLayout::OriginalKeys) {
            const std::string original = model.originalLayer(layer);
            comfy["diffusion_model." + original + (isDown ? loraA : loraB)] = tensor;
            musubi[kohyaModule(original) + kohyaMatrix] = tensor;
            // musubi-tuner needs an alpha, and ours is multiplied in. 16 bits would round a high rank.
            if (isDown)
                musubi[kohyaModule(original) + ".alpha"] = at::scalar_tensor(tensor.size(0), at::kFloat);
        } else if (model.comfy != LoraModel::ComfyLayout::None && !UNetMotionModel::isMotionKey(key)) {
            comfy[kohyaModule(layer) + kohyaMatrix] = tensor;
        }
    }
};

/// The original AnimateDiff takes the adapters of motion modules and of image layers in separate files.
void saveAnimateDiffLoras(const fs::path& folder, const LoraOptions& options, const ParameterSet& unet,
                          at::ScalarType type) {
    std::map<std::string, NamedTensors> files;
    for (const auto& [key, tensor] : loraStateDict(unet, type))
        files[UNetMotionModel::isMotionKey(key) ? "motion_lora" : "domain_adapter"][key] = tensor;
    for (const auto& [name, tensors] : files) writeUnetLora(folder, name, tensors, options.metadata);
}

/// A checkpoint lacks frozen adapters. That matters only if they were loaded, since new ones add zero.
bool mayFreezeLoadedAdapters(const Config& config, const LoraOptions& options) {
    const auto isSet = [&](const char* key) {
        return !config.list(key).empty() && !config.hasDefaultValue(key);
    };
    const bool loadsAdapters = !options.initialWeights.empty() || !options.initialLowNoiseWeights.empty();
    return loadsAdapters && (isSet("optimizer.train_only") || isSet("optimizer.freeze"));
}

/// Declares each adapter of `file`, with a dummy base weight whose rank tells a 1×1 convolution from a linear
/// layer. Returns false if an adapter is incomplete, or the manifest does not say which its layer is.
bool declareAdapters(ParameterSet& parameters, const TensorFile& file, const std::string& network,
                     const Manifest& manifest) {
    for (const auto& [name, entry] : file.entries()) {
        const std::string layer = name.substr(0, name.rfind("lora_"));
        if (!file.entries().contains(layer + loraA) || !file.entries().contains(layer + loraB)) return false;
        parameters.declare(name, {.shape = entry.shape});
        if (!name.ends_with(loraB)) continue;
        const auto& convolutions = manifest.adaptedConvolutions;
        const bool mayBeConvolution =
            layer.find("proj_") != std::string::npos || layer.find("conv") != std::string::npos;
        if (!convolutions && mayBeConvolution) return false;
        const bool isConvolution =
            convolutions && convolutions->contains(fmt::format("{}.{}", network, layer));
        parameters.declare(layer + "weight", {.shape = Shape(isConvolution ? 4 : 2, 1)});
    }
    return true;
}

}  // namespace

void saveLoraWeights(const fs::path& folder, const LoraOptions& options, const std::vector<LoraModel>& models,
                     at::ScalarType type, std::map<std::string, std::string> metadata) {
    LoraLayouts layouts;
    for (const LoraModel& model : models) {
        for (const auto& [key, tensor] : loraStateDict(*model.parameters, type))
            layouts.add(model, key, tensor);
    }
    const std::string& expert = models.front().expert;
    if (!expert.empty()) metadata[loraExpertKey] = expert;
    if (!options.exportInfo.sampler.empty()) metadata.emplace("sampler", options.exportInfo.sampler);
    metadata.insert(options.metadata.begin(), options.metadata.end());
    const auto write = [&](const char* name, const NamedTensors& tensors) {
        if (!tensors.empty()) writeWeights(folder / loraFileName(name, expert), tensors, metadata);
    };
    write("comfyui_lora", layouts.comfy);
    write("musubi_lora", layouts.musubi);
    writeWeights(folder / loraFileName(diffusersLoraStem, expert), layouts.diffusers, metadata);
}

void exportLora(const fs::path& folder, const LoraOptions& options,
                const std::map<std::string, ParameterSet*>& networks, at::ScalarType type) {
    std::vector<LoraModel> models;
    for (const auto& [name, parameters] : networks) {
        if (options.exportInfo.animateDiffLayout) {
            models.push_back({name + ".", parameters, nullptr, LoraModel::ComfyLayout::FlatDiffusersKeys});
            saveAnimateDiffLoras(folder, options, *parameters, type);
        } else {
            models.push_back({name + ".", parameters});
        }
    }
    saveLoraWeights(folder, options, models, type);
}

std::optional<LoraCheckpoint> LoraCheckpoint::open(const Config& config, const fs::path& checkpoint,
                                                   const Manifest& manifest, WeightKind kind) {
    if (!config.info().lora) return std::nullopt;
    const LoraOptions options = LoraOptions::from(config);
    if (!options.exportsAdapters() || mayFreezeLoadedAdapters(config, options)) return std::nullopt;
    LoraCheckpoint lora;
    for (const auto& file : manifest.files) {
        const std::string network = file.first.substr(0, file.first.find('.'));
        if (file.first != weightsFile(network, kind) || network.starts_with(optimizerFilePrefix) ||
            std::ranges::count(options.exportInfo.omittedNetworks, network) > 0)
            continue;
        TensorFile adapters(checkpoint / file.first);
        ParameterSet& parameters = lora.networks_[network];
        configureLora(parameters, options, {});
        if (manifest.loraMetadata.contains(network))
            parameters.lora.metadata = manifest.loraMetadata.at(network);
        if (!declareAdapters(parameters, adapters, network, manifest)) return std::nullopt;
        if (options.exportInfo.adaptsVideoTransformers) {
            lora.family_ = FamilyRegistry::builtIn().familyOfKeys(parameters.names());
            if (lora.family_ == nullptr) return std::nullopt;
        }
        parameters.loader().overlay(std::move(adapters));
    }
    if (lora.networks_.empty()) return std::nullopt;
    return lora;
}

void LoraCheckpoint::exportTo(const fs::path& folder, const Config& config, at::ScalarType type) {
    const LoraOptions options = LoraOptions::from(config);
    if (family_ == nullptr) {
        std::map<std::string, ParameterSet*> networks;
        for (auto& [name, parameters] : networks_) networks[name] = &parameters;
        return exportLora(folder, options, networks, type);
    }
    std::vector<LoraModel> transformers;
    for (auto& [name, parameters] : networks_) {
        auto& recorded = parameters.lora.metadata;
        transformers.push_back(transformerLoraModel(parameters, *family_,
                                                    {.name = name, .expert = recorded[loraExpertKey]},
                                                    recorded[loraArchitectureKey]));
    }
    exportTransformerLora(folder, options, *family_, transformers, type);
}

}  // namespace reelsmith
