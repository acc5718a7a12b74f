#include "trainer/recipes/pose/trained_settings.h"

#include "trainer/dataset/pose/control_usage.h"
#include "trainer/engine/setup/starting_point.h"
#include "trainer/models/io/model_files.h"

namespace reelsmith::pose {
namespace {

constexpr auto fileName = "trained_with.json";
constexpr int fileFormat = 1;

using SettingValues = std::map<std::string, std::string>;

SettingValues trainedSettings(const Config& config) {
    SettingValues values;
    for (const Setting& setting : config.schema().settings) {
        const std::string& key = setting.key;
        const bool isRecorded = (setting.section() == "diffusion" && setting.fixedInRun) ||
                                key == "model.fusion_blocks" || key == "model.fix_ref_t" ||
                                key == "model.random_encoder" ||
                                (key == "seed" && config.flag("model.random_encoder"));
        if (isRecorded) values[key] = formatValue(config.value(key));
    }
    return values;
}

SettingValues recordedSettings(const Config& config) {
    SettingValues values = trainedSettings(config);
    for (const size_t control : optionalControls)
        values[controlUsageKey(control)] = config.text(controlUsageKey(control));
    return values;
}

}  // namespace

SettingValues storedSettings(const Schema& schema, const fs::path& path) {
    if (fs::exists(path / "manifest.json")) return recordedSettings(readStoredConfig(schema, path));
    const fs::path file = (fs::is_directory(path) ? path : path.parent_path()) / fileName;
    if (!fs::exists(file)) return {};
    const JsonFile json(file);
    json.expectFormat(fileFormat);
    return json.get<SettingValues>("settings");
}

void writeTrainedSettings(const Config& config, const fs::path& folder) {
    writeJson(folder / fileName, {{"format", fileFormat}, {"settings", recordedSettings(config)}});
}

void checkTrainedSettings(const Config& config, const fs::path& path) {
    const SettingValues stored = storedSettings(config.schema(), path);
    std::vector<Problem> problems;
    for (const auto& [key, text] : trainedSettings(config)) {
        if (stored.contains(key) && stored.at(key) != text)
            problems.push_back(
                config.problem(key, "must be as model.checkpoint was trained: " + stored.at(key)));
    }
    if (!problems.empty()) throw ConfigError(std::move(problems));
}

}  // namespace reelsmith::pose
