#pragma once

#include "trainer/config/schema.h"

namespace reelsmith {

// Each recipe defines schema() in spec/settings.cpp, and the info() that is part of it in spec/info.cpp.
#define RECIPE(name)   \
    namespace name {   \
    Schema schema();   \
    RecipeInfo info(); \
    }
#include "trainer/recipes/catalog/recipes.def"
#undef RECIPE

/// The settings of every recipe. Needs no LibTorch, so the studio can use it.
const Catalog& recipeCatalog();

}  // namespace reelsmith
