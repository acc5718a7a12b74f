#include "trainer/recipes/catalog/catalog.h"

namespace reelsmith::autoencoder {

RecipeInfo info() {
    return {.data = DataKind::Clips};
}

}  // namespace reelsmith::autoencoder
