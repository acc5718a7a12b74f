#include "trainer/config/legacy_defaults.h"

#include <array>

namespace reelsmith {
namespace {

struct FormerDefault {
    std::string_view recipe;  ///< empty for all that have the key
    std::string_view key;
    const char* value;
};

/// The first that matches applies.
constexpr auto formerDefaults = std::to_array<FormerDefault>({{"mae", "data.short_clips", "scatter"},
                                                              {"outpaint", "data.short_clips", "hold"},
                                                              {"pose", "data.short_clips", "spread"},
                                                              {"", "data.short_clips", "shrink"},
                                                              {"", "cache.variants", "16"},
                                                              {"", "train.text", "as_given"},
                                                              {"flow", "data.fps", "0"},
                                                              {"flow", "model.motion_score", "10"},
                                                              {"distill", "optimizer.lr", "1e-5"},
                                                              {"distill", "critic.lr", "2e-6"}});

}  // namespace

std::optional<Value> legacyDefault(const Schema& schema, const Setting& setting) {
    for (const auto& [recipe, key, value] : formerDefaults) {
        if (key == setting.key && (recipe.empty() || recipe == schema.recipe)) return setting.parse(value);
    }
    return std::nullopt;
}

}  // namespace reelsmith
