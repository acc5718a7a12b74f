#include "trainer/config/follow_up.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/catalog/settings/common_settings.h"

namespace reelsmith::pose {

RecipeInfo info() {
    return {.data = DataKind::ClipsWithControls,
            .sampling = {.files = {"sample.reference", "sample.skeleton", "sample.hands", "sample.body"}},
            .lora = LoraExportInfo(),
            .legacyDefaults = {{"data.short_clips", "spread"}}};
}

}  // namespace reelsmith::pose
