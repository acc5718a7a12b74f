#include "trainer/run/settings/saved_config.h"

#include "trainer/config/loader.h"
#include "trainer/config/recipe/legacy_defaults.h"
#include "trainer/config/yaml/document.h"

namespace reelsmith {

std::string readSavedConfig(const Catalog& catalog, const fs::path& folder) {
    const fs::path file = folder / "config.yaml";
    std::string text = normalizeLineEnds(readText(file, maxConfigBytes));
    const ParsedConfig parsed = parseConfig(catalog, text, file);
    if (!parsed.config) return text;
    for (const Setting& setting : parsed.schema->settings) {
        const std::optional<Value> former = legacyDefault(*parsed.schema, setting);
        if (!former || parsed.config->isExplicit(setting.key)) continue;
        const auto* word = std::get_if<std::string>(&*former);
        text = withSetting(text, setting.key, word != nullptr ? *word : formatValue(*former));
    }
    return text;
}

Config loadSavedConfig(const Catalog& catalog, const fs::path& folder, const TextList& overrides) {
    ParsedConfig parsed =
        parseConfig(catalog, readSavedConfig(catalog, folder), folder / "config.yaml", overrides);
    if (!parsed.config) throw ConfigError(std::move(parsed.problems));
    return *std::move(parsed.config);
}

Config withDefaultsOf(const RunFolder& run, Config config) {
    if (!run.containsRun()) return config;
    const Catalog sameRecipe{config.schema()};
    const auto recorded =
        parseConfig(sameRecipe, readSavedConfig(sameRecipe, run.root()), run.config()).config;
    if (!recorded) return config;  // it will be refused, with the reason
    for (const Setting& setting : config.schema().settings) {
        const Value& value = recorded->value(setting.key);
        if (!config.isExplicit(setting.key) && value == legacyDefault(config.schema(), setting))
            config = config.with(setting.key, value);
    }
    return config;
}

}  // namespace reelsmith
