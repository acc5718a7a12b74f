#include "trainer/recipes/common/lora/lora_training.h"

#include <algorithm>

#include "trainer/base/text/strings.h"
#include "trainer/recipes/catalog/settings/common_settings.h"
#include "trainer/recipes/common/lora/lora_keys.h"
#include "trainer/recipes/common/lora/lora_loader.h"
#include "trainer/recipes/common/lora/lora_metadata.h"
#include "trainer/weights/lora_files.h"

namespace reelsmith {
namespace {

constexpr auto rankKey = "model.lora_rank";
constexpr auto targetsKey = "model.lora_targets";
constexpr auto startKey = "model.lora_start";
constexpr auto lowNoiseStartKey = "model.lora_start_low_noise";

/// The filter of target layers. It is a named type so that an error can recover it and suggest a layer.
struct TargetModules {
    TextList patterns;
    NameFilter defaults;
    NameFilter scope;

    bool isInScope(const std::string& layer) const { return !scope || scope(layer); }
    bool isDefault(const std::string& layer) const { return isInScope(layer) && defaults(layer); }
    bool operator()(const std::string& layer) const {
        if (patterns.empty()) return isDefault(layer);
        const auto matches = [&](const std::string& pattern) { return matchesPattern(pattern, layer); };
        return isInScope(layer) && std::ranges::any_of(patterns, matches);
    }
};

std::string firstDefaultTarget(const std::vector<LoraModel>& models) {
    for (const LoraModel& model : models) {
        const auto* targets = model.parameters->lora.targets.target<TargetModules>();
        if (targets == nullptr) continue;
        for (const std::string& name : model.parameters->names()) {
            const std::string layer = name.substr(0, name.rfind('.'));
            if (model.parameters->slot(name).isMatmulWeight && !isLoraKey(name) &&
                targets->isDefault(layer + "."))
                return layer;
        }
    }
    return {};
}

void checkNoLoraSettings(const Config& config) {
    std::vector<Problem> problems;
    TextList keys{lowNoiseStartKey};
    for (const Setting& setting : loraSettings()) keys.push_back(setting.key);
    for (const std::string& key : keys) {
        // The files' alpha is also for LoRAs that are merged, and every older run has its legacy value.
        if (!config.has(key) || key == rankKey || key == "model.lora_file_alpha") continue;
        if (!config.hasDefaultValue(key))
            problems.push_back(config.problem(key, "is only for a LoRA, and model.lora_rank is 0"));
    }
    if (!problems.empty()) throw ConfigError(std::move(problems));
}

/// A LoRA of randomly initialised weights could be used nowhere else.
void checkBaseIsPretrained(const Config& config, const std::vector<LoraModel>& models) {
    std::vector<std::string> untrained;
    for (const LoraModel& model : models) {
        for (const std::string& name : model.parameters->names()) {
            if (!model.parameters->loader().hasSource(name)) untrained.push_back(model.prefix + name);
        }
    }
    if (untrained.empty()) return;
    const bool takesCheckpoint = config.has("model.checkpoint");
    config.reject(rankKey,
                  fmt::format("a LoRA changes weights that have been trained, but no file holds {}{}",
                              joinTruncated(untrained),
                              takesCheckpoint ? "; give a model.checkpoint that has them" : ""));
}

void checkTargetsMatch(const Config& config, const TextList& patterns, const std::vector<LoraModel>& models) {
    std::vector<std::string> layers;
    for (const LoraModel& model : models) {
        for (const std::string& name : model.parameters->names()) {
            if (name.ends_with(loraA)) layers.push_back(name.substr(0, name.rfind(loraA)));
        }
    }
    for (const std::string& pattern : patterns) {
        if (std::ranges::any_of(layers, std::bind_front(matchesPattern, pattern))) continue;
        config.reject(targetsKey,
                      fmt::format("\"{}\" matches no linear layer that may train; they have names like {}",
                                  pattern, firstDefaultTarget(models)));
    }
    if (layers.empty()) config.reject(targetsKey, "is needed, as this model has none of the usual layers");
}

/// Attaches the LoRA at `path`, which the setting `key` gives, to the `models` that this setting is for.
void startFromLora(const Config& config, const std::string& key, const std::string& path,
                   std::vector<LoraModel> models, Log& log) {
    if (path.empty()) return;
    const bool isForLowNoise = key == lowNoiseStartKey;
    const bool hasExperts = !models.front().expert.empty();
    std::erase_if(models,
                  [&](const LoraModel& model) { return (model.expert == "low_noise") != isForLowNoise; });
    if (models.empty() && !hasExperts)
        config.reject(key,
                      "is for a model with two experts, and this has one transformer; use model.lora_start");
    if (models.empty()) {
        config.reject(key,
                      fmt::format("is for the {}-noise expert, which does not train. The other starts from "
                                  "{}, and {} gives this one a LoRA in previews",
                                  isForLowNoise ? "low" : "high", isForLowNoise ? startKey : lowNoiseStartKey,
                                  isForLowNoise ? "preview.low_noise_loras" : "preview.loras"));
    }
    config.blame(key,
                 [&] { loadLoraWeights(config, openLora(path, models.front().expert, log), models, log); });
}

}  // namespace

Weights configureLora(ParameterSet& parameters, const LoraOptions& options, NameFilter defaultTargets,
                      NameFilter scope) {
    if (options.isEnabled()) {
        parameters.lora = {
            .rank = options.rank,
            .scale = options.scale,
            .targets = TargetModules{options.targetModules, std::move(defaultTargets), std::move(scope)},
            .dropout = options.dropout};
    }
    return Weights(parameters);
}

bool isAttentionProjection(const std::string& layer) {
    return layer.find(".to_") != std::string::npos;
}

void prepareLoraTraining(const Config& config, const LoraOptions& options,
                         const std::vector<LoraModel>& models, Log& log) {
    if (!options.isEnabled()) return checkNoLoraSettings(config);
    checkBaseIsPretrained(config, models);
    checkTargetsMatch(config, options.targetModules, models);
    for (const LoraModel& model : models) {
        model.parameters->freeze(std::not_fn(isLoraKey));
        if (!model.architecture.empty())
            model.parameters->lora.metadata = {{loraArchitectureKey, model.architecture},
                                               {loraExpertKey, model.expert}};
    }
    startFromLora(config, startKey, options.initialWeights, models, log);
    startFromLora(config, lowNoiseStartKey, options.initialLowNoiseWeights, models, log);
    const bool trainsBothExperts = models.front().expert != models.back().expert;
    if (trainsBothExperts && options.initialWeights.empty() != options.initialLowNoiseWeights.empty()) {
        log.warn(fmt::format("{} is empty, so only the other expert starts from a LoRA",
                             options.initialWeights.empty() ? startKey : lowNoiseStartKey));
    }
}

}  // namespace reelsmith
