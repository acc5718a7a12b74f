#pragma once

#include "trainer/config/recipe/recipe_info.h"
#include "trainer/config/setting.h"

namespace reelsmith {

/// The settings of one recipe, in the order in which they are shown and written.
struct Schema {
    std::string recipe;
    RecipeInfo info;
    std::string title;
    std::string summary;
    std::vector<Setting> settings;

    const Setting* find(std::string_view key) const;
    bool hasSection(std::string_view name) const;
    /// The setting or section that `key` is most likely a typo of, or empty.
    std::string nearest(const std::string& key) const;
};

using Catalog = std::vector<Schema>;

/// The candidate that `word` is most likely a typo of, or empty.
std::string closestMatch(const std::string& word, const TextList& candidates);

}  // namespace reelsmith
