#include "trainer/recipes/common/lora/lora_training.h"

#include <algorithm>

#include "trainer/base/text/strings.h"
#include "trainer/hub/hub.h"
#include "trainer/models/io/model_files.h"
#include "trainer/models/unet/motion_files.h"
#include "trainer/recipes/catalog/settings/common_settings.h"
#include "trainer/recipes/common/lora/lora_loader.h"
#include "trainer/recipes/common/lora/lora_metadata.h"
#include "trainer/weights/lora.h"
#include "trainer/weights/state_dict.h"

namespace reelsmith {
namespace {

constexpr auto rankKey = "model.lora_rank";
constexpr auto targetsKey = "model.lora_targets";
constexpr auto startKey = "model.lora_start";

TextList patternsOf(const Config& config) {
    TextList patterns;
    for (const std::string& line : config.list(targetsKey)) {
        if (std::string pattern = trimmed(line); !pattern.empty()) patterns.push_back(std::move(pattern));
    }
    return patterns;
}

/// A LoraConfig's filter, from which an error can take an example.
struct Targets {
    TextList patterns;
    NameFilter usual;
    NameFilter part;

    bool isUsual(const std::string& layer) const { return (!part || part(layer)) && usual(layer); }
    bool operator()(const std::string& layer) const {
        if (patterns.empty()) return isUsual(layer);
        const auto matches = [&](const std::string& pattern) { return matchesPattern(pattern, layer); };
        return (!part || part(layer)) && std::ranges::any_of(patterns, matches);
    }
};

std::string exampleLayer(const std::vector<LoraModel>& networks) {
    for (const LoraModel& network : networks) {
        const auto* targets = network.parameters->lora.targets.target<Targets>();
        if (targets == nullptr) continue;
        for (const std::string& name : network.parameters->names()) {
            const std::string layer = name.substr(0, name.rfind('.'));
            if (network.parameters->slot(name).isMatmulWeight && !isLoraKey(name) &&
                targets->isUsual(layer + "."))
                return layer;
        }
    }
    return {};
}

void refuseSettingsWithoutRank(const Config& config) {
    std::vector<Problem> problems;
    for (const Setting& lora : loraSettings()) {
        const Setting* setting = config.schema().find(lora.key);
        if (setting == nullptr || lora.key == rankKey) continue;
        if (config.value(lora.key) != setting->parse(setting->defaultValue.value()))
            problems.push_back(config.problem(lora.key, "is only for a LoRA, and model.lora_rank is 0"));
    }
    if (!problems.empty()) throw ConfigError(std::move(problems));
}

/// A LoRA of weights that came from the seed could be used nowhere else.
void expectTrainedBase(const Config& config, const std::vector<LoraModel>& networks) {
    std::vector<std::string> untrained;
    for (const LoraModel& network : networks) {
        for (const std::string& name : network.parameters->names()) {
            if (!network.parameters->loader().hasSource(name)) untrained.push_back(network.prefix + name);
        }
    }
    if (untrained.empty()) return;
    const bool takesCheckpoint = config.schema().find("model.checkpoint") != nullptr;
    config.reject(rankKey,
                  fmt::format("a LoRA changes weights that have been trained, but no file holds {}{}",
                              joinTruncated(untrained),
                              takesCheckpoint ? "; give a model.checkpoint that has them" : ""));
}

void expectTargets(const Config& config, const std::vector<LoraModel>& networks) {
    std::vector<std::string> layers;
    for (const LoraModel& network : networks) {
        for (const std::string& name : network.parameters->names()) {
            if (name.ends_with(loraA)) layers.push_back(name.substr(0, name.rfind(loraA)));
        }
    }
    for (const std::string& pattern : patternsOf(config)) {
        if (std::ranges::any_of(layers, std::bind_front(matchesPattern, pattern))) continue;
        config.reject(targetsKey,
                      fmt::format("\"{}\" matches no linear layer that may train; they have names like {}",
                                  pattern, exampleLayer(networks)));
    }
    if (layers.empty()) config.reject(targetsKey, "is needed, as this model has none of the usual layers");
}

/// Empty for a layer that ComfyUI's own model lacks.
std::string comfyKey(const LoraModel& network, const std::string& key) {
    const bool isDown = key.ends_with(loraA);
    const std::string layer = key.substr(0, key.rfind(isDown ? loraA : loraB));
    if (network.comfy == LoraModel::ComfyLayout::OriginalKeys)
        return "diffusion_model." + originalLayer(network, layer) + (isDown ? loraA : loraB);
    if (network.comfy == LoraModel::ComfyLayout::None || UNetMotionModel::isMotionKey(key)) return {};
    return fmt::format("lora_unet_{}.lora_{}.weight", replaceAll(layer.substr(0, layer.size() - 1), ".", "_"),
                       isDown ? "down" : "up");
}

}  // namespace

Weights injectAdapters(ParameterSet& parameters, const Config& config, NameFilter usual, NameFilter part) {
    if (const int64_t rank = config.integer(rankKey); rank > 0) {
        const auto* alpha = std::get_if<double>(&config.value("model.lora_alpha"));
        parameters.lora = {.rank = rank,
                           .scale = alpha == nullptr ? 1 : *alpha / static_cast<double>(rank),
                           .targets = Targets{patternsOf(config), std::move(usual), std::move(part)},
                           .dropout = config.real("model.lora_dropout")};
    }
    return Weights(parameters);
}

bool isAttentionProjection(const std::string& layer) {
    return layer.find(".to_") != std::string::npos;
}

void prepareLoraTraining(const Config& config, const std::vector<LoraModel>& networks, Log& log) {
    if (config.integer(rankKey) == 0) return refuseSettingsWithoutRank(config);
    expectTrainedBase(config, networks);
    expectTargets(config, networks);
    for (const LoraModel& network : networks) network.parameters->freeze(std::not_fn(isLoraKey));
    if (const std::string& start = config.text(startKey); !start.empty())
        config.blame(startKey,
                     [&] { loadLoraWeights(openWeights(resolveModelPath(start, log)), networks, log); });
}

bool exportsAdapters(const Config& config) {
    return config.integer(rankKey) > 0 && !config.flag("export.merge");
}

void saveLoraWeights(const fs::path& folder, const Config& config, const std::vector<LoraModel>& networks,
                     at::ScalarType type, std::map<std::string, std::string> moreNotes) {
    NamedTensors diffusers;
    NamedTensors comfy;
    for (const LoraModel& network : networks) {
        for (const auto& [key, tensor] : loraStateDict(*network.parameters, type)) {
            diffusers[network.prefix + toDiffusersMotionKey(key)] = tensor;
            if (const std::string name = comfyKey(network, key); !name.empty()) comfy[name] = tensor;
        }
    }
    moreNotes.merge(loraMetadata(config));
    writeWeights(folder / "pytorch_lora_weights.safetensors", diffusers, moreNotes);
    if (!comfy.empty()) writeWeights(folder / "comfyui_lora.safetensors", comfy, moreNotes);
}

}  // namespace reelsmith
