#include "trainer/recipes/mae/spec/info.h"

#include "trainer/recipes/catalog/catalog.h"

namespace reelsmith::mae {

ClipRequirements clipRequirements(int64_t patch, int64_t tubelet) {
    return {.sizeMultiple = static_cast<int>(patch),
            .frameStep = static_cast<int>(tubelet),
            .acceptsImages = false};
}

RecipeInfo info() {
    return {.data = DataKind::Clips,
            .sampling = {.files = {"sample.source"}},
            .legacyDefaults = {{"data.short_clips", "scatter"}}};
}

}  // namespace reelsmith::mae
