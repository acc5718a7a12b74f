#include "trainer/recipes/pose/trained_settings.h"

#include "trainer/dataset/pose/control_usage.h"
#include "trainer/engine/setup/starting_point.h"
#include "trainer/models/io/model_files.h"

namespace reelsmith::pose {
namespace {

constexpr auto fileName = "trained_with.json";
constexpr int fileFormat = 1;

using Texts = std::map<std::string, std::string>;

Texts trainedSettings(const Config& config) {
    Texts texts;
    for (const Setting& setting : config.schema().settings) {
        const std::string& key = setting.key;
        const bool counts = (setting.section() == "diffusion" && setting.fixedInRun) ||
                            key == "model.fusion_blocks" || key == "model.fix_ref_t" ||
                            key == "model.random_encoder" ||
                            (key == "seed" && config.flag("model.random_encoder"));
        if (counts) texts[key] = formatValue(config.value(key));
    }
    return texts;
}

Texts notedSettings(const Config& config) {
    Texts texts = trainedSettings(config);
    for (const size_t control : optionalControls)
        texts[controlUsageKey(control)] = config.text(controlUsageKey(control));
    return texts;
}

}  // namespace

Texts storedSettings(const Schema& schema, const fs::path& place) {
    if (fs::exists(place / "manifest.json")) return notedSettings(readStoredConfig(schema, place));
    const fs::path file = (fs::is_directory(place) ? place : place.parent_path()) / fileName;
    if (!fs::exists(file)) return {};
    const JsonFile json(file);
    json.expectFormat(fileFormat);
    return json.get<Texts>("settings");
}

void writeTrainedSettings(const Config& config, const fs::path& folder) {
    writeJson(folder / fileName, {{"format", fileFormat}, {"settings", notedSettings(config)}});
}

void expectTrainedSettings(const Config& config, const fs::path& place) {
    const Texts stored = storedSettings(config.schema(), place);
    std::vector<Problem> problems;
    for (const auto& [key, text] : trainedSettings(config)) {
        if (stored.contains(key) && stored.at(key) != text)
            problems.push_back(
                config.problem(key, "must be as model.checkpoint was trained: " + stored.at(key)));
    }
    if (!problems.empty()) throw ConfigError(std::move(problems));
}

}  // namespace reelsmith::pose
