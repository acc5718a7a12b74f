#include "trainer/recipes/common/lora/lora_export.h"

#include "trainer/models/unet/motion_files.h"
#include "trainer/recipes/common/lora/lora_metadata.h"
#include "trainer/recipes/common/video/components.h"
#include "trainer/weights/lora.h"
#include "trainer/weights/state_dict.h"

namespace reelsmith {
namespace {

using Family = TransformerSizes::Family;

bool isTransformer(const std::string& network) {
    return network == "transformer" || network == "generator";
}

std::optional<Family> familyOfKeys(const ParameterSet& transformer) {
    for (const std::string& name : transformer.names()) {
        if (name.starts_with("blocks.")) return Family::Wan;
        if (name.starts_with("transformer_blocks.")) return Family::Sana;
    }
    return std::nullopt;
}

/// AnimateDiff's own program takes the adapters of motion modules and of image layers in separate files.
void writeAnimateDiffLoras(const fs::path& folder, const Config& config, const ParameterSet& unet,
                           at::ScalarType type) {
    std::map<std::string, NamedTensors> files;
    for (const auto& [key, tensor] : loraStateDict(unet, type))
        files[UNetMotionModel::isMotionKey(key) ? "motion_lora" : "domain_adapter"][key] = tensor;
    for (const auto& [name, tensors] : files) writeUnetLora(folder, name, tensors, loraMetadata(config));
}

/// Adapters that do not train are in no checkpoint. They add nothing, unless they come from a file.
bool leavesStartingAdaptersOut(const Config& config) {
    const auto isSet = [&](const char* key) {
        const Setting& setting = *config.schema().find(key);
        return !config.list(key).empty() && config.value(key) != setting.parse(setting.defaultValue.value());
    };
    return !config.text("model.lora_start").empty() &&
           (isSet("optimizer.train_only") || isSet("optimizer.freeze"));
}

/// Declares each adapter of `file` beside a weight that stands only for its layer's kind. Returns false if
/// one is not whole, or that kind is not known.
bool declareAdapters(ParameterSet& parameters, const TensorFile& file, const std::string& network,
                     const Manifest& manifest) {
    for (const auto& [name, entry] : file.entries()) {
        const std::string layer = name.substr(0, name.rfind("lora_"));
        if (!file.entries().contains(layer + loraA) || !file.entries().contains(layer + loraB)) return false;
        parameters.declare(name, {.shape = entry.shape});
        if (!name.ends_with(loraB)) continue;
        const auto& convolutions = manifest.adaptedConvolutions;
        const bool mayBeOne =
            layer.find("proj_") != std::string::npos || layer.find("conv") != std::string::npos;
        if (!convolutions && mayBeOne) return false;
        const bool isOne = convolutions && convolutions->contains(fmt::format("{}.{}", network, layer));
        parameters.declare(layer + "weight", {.shape = Shape(isOne ? 4 : 2, 1)});
    }
    return true;
}

}  // namespace

void exportLora(const fs::path& folder, const Config& config,
                const std::map<std::string, ParameterSet*>& networks, at::ScalarType type) {
    const std::string& recipe = config.schema().recipe;
    std::vector<LoraModel> adapted;
    std::map<std::string, std::string> notes;
    for (const auto& [name, parameters] : networks) {
        if (isTransformer(name)) {
            const TransformerSizes sizes{.family = familyOfKeys(*parameters).value()};
            adapted.push_back(adaptedTransformer(*parameters, sizes));
            if (recipe == "flow") notes = {{"sampler", "euler"}, {"architecture", std::string(sizes.name())}};
            if (recipe == "distill") notes = {{"sampler", "self_forcing"}};
        } else if (recipe == "animatediff") {
            adapted.push_back({name + ".", parameters, nullptr, LoraModel::ComfyLayout::FlatDiffusersKeys});
            writeAnimateDiffLoras(folder, config, *parameters, type);
        } else {
            adapted.push_back({name + ".", parameters});
        }
    }
    saveLoraWeights(folder, config, adapted, type, notes);
}

std::optional<LoraCheckpoint> LoraCheckpoint::open(const Config& config, const fs::path& checkpoint,
                                                   const Manifest& manifest, WeightKind kind) {
    if (config.schema().find("export.merge") == nullptr || !exportsAdapters(config) ||
        leavesStartingAdaptersOut(config))
        return std::nullopt;
    LoraCheckpoint lora;
    for (const auto& file : manifest.files) {
        const std::string network = file.first.substr(0, file.first.find('.'));
        if (file.first != weightsFile(network, kind) || network.starts_with(optimizerFilePrefix) ||
            network == "critic")
            continue;
        TensorFile adapters(checkpoint / file.first);
        ParameterSet& parameters = lora.networks_[network];
        injectAdapters(parameters, config, {});
        if (!declareAdapters(parameters, adapters, network, manifest)) return std::nullopt;
        if (isTransformer(network) && !familyOfKeys(parameters)) return std::nullopt;
        parameters.loader().overlay(std::move(adapters));
    }
    if (lora.networks_.empty()) return std::nullopt;
    return lora;
}

void LoraCheckpoint::exportTo(const fs::path& folder, const Config& config, at::ScalarType type) {
    std::map<std::string, ParameterSet*> networks;
    for (auto& [name, parameters] : networks_) networks[name] = &parameters;
    exportLora(folder, config, networks, type);
}

}  // namespace reelsmith
