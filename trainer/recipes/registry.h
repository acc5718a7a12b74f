#pragma once

#include "trainer/config/config.h"
#include "trainer/engine/recipe.h"

namespace reelsmith {

// Each recipe's folder defines its create().
#define RECIPE(name)                                                \
    namespace name {                                                \
    std::unique_ptr<Recipe> create(const Config& config, Log& log); \
    }
#include "trainer/recipes/catalog/recipes.def"
#undef RECIPE

/// The recipe that `config` names. Throws ConfigError.
std::unique_ptr<Recipe> makeRecipe(const Config& config, Log& log);

}  // namespace reelsmith
