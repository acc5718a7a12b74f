#include "trainer/recipes/catalog/catalog.h"

namespace reelsmith {

const Catalog& recipeCatalog() {
    static const Catalog catalog{
#define RECIPE(name) name::schema(),
#include "trainer/recipes/catalog/recipes.def"
#undef RECIPE
    };
    return catalog;
}

}  // namespace reelsmith
