#include "trainer/recipes/pose/trained_controls.h"

#include <numeric>

#include "trainer/hub/hub.h"
#include "trainer/recipes/pose/trained_settings.h"
#include "trainer/weights/files/safetensors.h"

namespace reelsmith::pose {
namespace {

using Notes = std::map<std::string, std::string>;

std::string useIn(const Notes& notes, const std::string& key) {
    const auto note = notes.find(key);
    return note == notes.end() ? "auto" : note->second;
}

/// The model has fetched it already.
fs::path localPlace(const std::string& place) {
    Log unheard;
    return resolveModelPath(place, unheard);
}

/// Nothing if there is no checkpoint.
std::optional<Notes> notesOfCheckpoint(const Config& config) {
    const std::string& place = config.text("model.checkpoint");
    if (place.empty()) return std::nullopt;
    return config.blame("model.checkpoint",
                        [&] { return storedSettings(config.schema(), localPlace(place)); });
}

Notes notesOfAdapters(const Config& config) {
    const std::string& place = config.text("model.lora_start");
    if (place.empty()) return {};
    fs::path file = localPlace(place);
    if (fs::is_directory(file)) file /= "pytorch_lora_weights.safetensors";
    return file.extension() == ".safetensors" && fs::exists(file) ? safetensorsMetadata(file) : Notes();
}

/// As it is if the clips are no longer there.
Config withControlsOfOwnClips(const Config& config) {
    try {
        Log unheard;
        return withControlsOf(config, ClipDataset(config, unheard));
    } catch (const ConfigError&) {
        return config;
    }
}

}  // namespace

Config withKnownControls(const Config& config) {
    Config known = config;
    std::optional<Config> ofClips;
    for (const size_t control : optionalControls) {
        const std::string key = controlUsageKey(control);
        if (config.text(key) != "auto") continue;
        const std::optional<Notes> start = notesOfCheckpoint(config);
        std::string use = useIn(notesOfAdapters(config), "reelsmith." + key);
        if (use == "auto" && start) use = useIn(*start, key);
        if (use == "auto") {
            if (!ofClips) ofClips = withControlsOfOwnClips(config);
            use = ofClips->text(key);
            // RealisDance's own trainer always has every control.
            if (start && start->empty()) use = use == "auto" || use == "always" ? "always" : "sometimes";
        }
        known = known.with(key, use);
    }
    return known;
}

Config withControlsOf(const Config& config, const ClipDataset& clips) {
    std::vector<int64_t> all(clips.size());
    std::iota(all.begin(), all.end(), 0);
    return withControlUsage(config, clips, all);
}

std::vector<Problem> unsuitedSampleFiles(const Config& config) {
    std::vector<Problem> problems;
    for (const size_t control : optionalControls) {
        const std::string key = fmt::format("sample.{}", controlNames.at(control));
        const std::string& use = config.text(controlUsageKey(control));
        const bool isExplicit = !config.text(key).empty();
        if (matchesControlUsage(use, isExplicit)) continue;
        problems.push_back(
            config.problem(key, fmt::format("is {}, but the model {} trained with that control; {} it, or "
                                            "set {} to sometimes to try anyway",
                                            isExplicit ? "given" : "empty", use,
                                            isExplicit ? "clear" : "give", controlUsageKey(control))));
    }
    return problems;
}

void expectSuitedSampleFiles(const Config& config, Log& log) {
    const Config known = withKnownControls(config);
    if (auto problems = unsuitedSampleFiles(known); !problems.empty()) throw ConfigError(std::move(problems));
    for (const size_t control : optionalControls) {
        if (known.text(controlUsageKey(control)) != "auto") continue;
        log.warn(fmt::format(
            "neither the weights nor data.path tell whether the model trained with the {} control",
            controlNames.at(control)));
    }
}

void expectControlsOfStageOne(const Config& config) {
    if (config.text("model.stage") != "2" || !config.list("optimizer.train_only").empty()) return;
    const Notes start = notesOfCheckpoint(config).value_or(Notes());
    for (const size_t control : optionalControls) {
        const std::string before = useIn(start, controlUsageKey(control));
        const std::string& now = config.text(controlUsageKey(control));
        if (before == now || (before != "always" && before != "never")) continue;
        config.reject("data.path",
                      fmt::format("{} its clips {} the {} control, but model.checkpoint {} trained with it, "
                                  "and stage 2 does not train the guider",
                                  now == "sometimes" ? "some of" : "all",
                                  before == "always" ? "lack" : "have", controlNames.at(control), before));
    }
}

}  // namespace reelsmith::pose
