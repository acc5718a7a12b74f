#include "trainer/recipes/registry.h"

namespace reelsmith {

std::unique_ptr<Recipe> makeRecipe(const Config& config, Log& log) {
#define RECIPE(name) \
    if (config.schema().recipe == #name) return name::create(config, log);
#include "trainer/recipes/catalog/recipes.def"
#undef RECIPE
    throw std::logic_error("no recipe is registered as " + config.schema().recipe);
}

}  // namespace reelsmith
