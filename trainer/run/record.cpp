#include "trainer/run/record.h"

#include "trainer/config/document.h"
#include "trainer/config/former_defaults.h"
#include "trainer/config/loader.h"

namespace reelsmith {

std::string readRecord(const Catalog& catalog, const fs::path& folder) {
    const fs::path file = folder / "config.yaml";
    std::string text = withPlainLineEnds(readText(file, largestConfig));
    const ParsedConfig parsed = parseConfig(catalog, text, file);
    if (!parsed.config) return text;
    for (const Setting& setting : parsed.schema->settings) {
        const std::optional<Value> former = formerDefault(*parsed.schema, setting);
        if (!former || parsed.config->isGiven(setting.key)) continue;
        const auto* word = std::get_if<std::string>(&*former);
        text = withSetting(text, setting.key, word != nullptr ? *word : formatValue(*former));
    }
    return text;
}

Config loadRecord(const Catalog& catalog, const fs::path& folder, const TextList& overrides) {
    ParsedConfig parsed =
        parseConfig(catalog, readRecord(catalog, folder), folder / "config.yaml", overrides);
    if (!parsed.config) throw ConfigError(std::move(parsed.problems));
    return *std::move(parsed.config);
}

Config withDefaultsOf(const RunFolder& run, Config config) {
    if (!run.holdsRun()) return config;
    const Catalog sameRecipe{config.schema()};
    const auto recorded = parseConfig(sameRecipe, readRecord(sameRecipe, run.root()), run.config()).config;
    if (!recorded) return config;  // it will be refused, with the reason
    for (const Setting& setting : config.schema().settings) {
        const Value& value = recorded->value(setting.key);
        if (!config.isGiven(setting.key) && value == formerDefault(config.schema(), setting))
            config = config.with(setting.key, value);
    }
    return config;
}

}  // namespace reelsmith
