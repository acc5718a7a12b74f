#pragma once

#include "trainer/config/schema.h"

namespace reelsmith {

// Each recipe's settings.cpp defines its schema().
#define RECIPE(name) \
    namespace name { \
    Schema schema(); \
    }
#include "trainer/recipes/catalog/recipes.def"
#undef RECIPE

/// The settings of every recipe. Needs no LibTorch, so the studio can use it.
const Catalog& recipeCatalog();

}  // namespace reelsmith
