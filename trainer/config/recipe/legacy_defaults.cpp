#include "trainer/config/recipe/legacy_defaults.h"

namespace reelsmith {

std::optional<Value> legacyDefault(const Schema& schema, const Setting& setting) {
    static const std::map<std::string, std::string> shared{{"data.source_columns", "ignore"},
                                                           {"data.short_clips", "shrink"},
                                                           {"data.scan", "deep"},
                                                           {"data.workers", "4"},
                                                           {"cache.variants", "16"},
                                                           {"train.text", "as_given"},
                                                           {"model.lora_file_alpha", "legacy"}};
    for (const auto* defaults : {&schema.info.legacyDefaults, &shared}) {
        if (const auto found = defaults->find(setting.key); found != defaults->end())
            return setting.parse(found->second);
    }
    return std::nullopt;
}

}  // namespace reelsmith
