#include "trainer/recipes/pose/trained_controls.h"

#include <numeric>

#include "trainer/hub/hub.h"
#include "trainer/recipes/pose/sample_files.h"
#include "trainer/recipes/pose/trained_settings.h"
#include "trainer/weights/files/safetensors.h"

namespace reelsmith::pose {
namespace {

using Metadata = std::map<std::string, std::string>;

std::string usageIn(const Metadata& metadata, const std::string& key) {
    const auto entry = metadata.find(key);
    return entry == metadata.end() ? "auto" : entry->second;
}

/// The pipeline has downloaded it already.
fs::path localPath(const std::string& path) {
    Log silent;
    return resolveModelPath(path, silent);
}

/// Nothing if there is no checkpoint.
std::optional<Metadata> checkpointMetadata(const Config& config) {
    const std::string& path = config.text("model.checkpoint");
    if (path.empty()) return std::nullopt;
    return config.blame("model.checkpoint", [&] { return storedSettings(config.schema(), localPath(path)); });
}

Metadata initialLoraMetadata(const Config& config) {
    const std::string& path = config.text("model.lora_start");
    if (path.empty()) return {};
    fs::path file = localPath(path);
    if (fs::is_directory(file)) file /= "pytorch_lora_weights.safetensors";
    return file.extension() == ".safetensors" && fs::exists(file) ? safetensorsMetadata(file) : Metadata();
}

/// Returns `config` unchanged if its clips cannot be opened.
Config withControlsOfOwnClips(const Config& config) {
    try {
        Log silent;
        return withControlsOf(config, ClipDataset(config, silent));
    } catch (const ConfigError&) {
        return config;
    }
}

}  // namespace

Config withKnownControls(const Config& config) {
    Config known = config;
    std::optional<Config> fromClips;
    for (const size_t control : optionalControls) {
        const std::string key = controlUsageKey(control);
        if (config.text(key) != "auto") continue;
        const std::optional<Metadata> pretrained = checkpointMetadata(config);
        std::string usage = usageIn(initialLoraMetadata(config), "reelsmith." + key);
        if (usage == "auto" && pretrained) usage = usageIn(*pretrained, key);
        if (usage == "auto") {
            if (!fromClips) fromClips = withControlsOfOwnClips(config);
            usage = fromClips->text(key);
            // RealisDance's own trainer always has every control.
            if (pretrained && pretrained->empty())
                usage = usage == "auto" || usage == "always" ? "always" : "sometimes";
        }
        known = known.with(key, usage);
    }
    return known;
}

Config withControlsOf(const Config& config, const ClipDataset& clips) {
    std::vector<int64_t> all(clips.size());
    std::iota(all.begin(), all.end(), 0);
    return withControlUsage(config, clips, all);
}

std::vector<Problem> findControlMismatches(const Config& config) {
    std::vector<Problem> problems;
    for (const size_t control : optionalControls) {
        const std::string key = sampleFileKey(control);
        const std::string& usage = config.text(controlUsageKey(control));
        const bool isSet = !config.text(key).empty();
        if (matchesControlUsage(usage, isSet)) continue;
        problems.push_back(
            config.problem(key, fmt::format("is {}, but the model {} trained with that control; {} it, or "
                                            "set {} to sometimes to try anyway",
                                            isSet ? "given" : "empty", usage, isSet ? "clear" : "give",
                                            controlUsageKey(control))));
    }
    return problems;
}

void checkSampleControls(const Config& config, Log& log) {
    const Config known = withKnownControls(config);
    if (auto problems = findControlMismatches(known); !problems.empty())
        throw ConfigError(std::move(problems));
    for (const size_t control : optionalControls) {
        if (known.text(controlUsageKey(control)) != "auto") continue;
        log.warn(fmt::format(
            "neither the weights nor data.path tell whether the model trained with the {} control",
            controlNames.at(control)));
    }
}

void checkControlsOfStageOne(const Config& config) {
    if (config.text("model.stage") != "2" || !config.list("optimizer.train_only").empty()) return;
    const Metadata pretrained = checkpointMetadata(config).value_or(Metadata());
    for (const size_t control : optionalControls) {
        const std::string stageOne = usageIn(pretrained, controlUsageKey(control));
        const std::string& stageTwo = config.text(controlUsageKey(control));
        if (stageOne == stageTwo || (stageOne != "always" && stageOne != "never")) continue;
        config.reject(
            "data.path",
            fmt::format("{} its clips {} the {} control, but model.checkpoint {} trained with it, "
                        "and stage 2 does not train the guider",
                        stageTwo == "sometimes" ? "some of" : "all", stageOne == "always" ? "lack" : "have",
                        controlNames.at(control), stageOne));
    }
}

}  // namespace reelsmith::pose
