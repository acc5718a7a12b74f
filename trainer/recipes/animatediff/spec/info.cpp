#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/catalog/requirements.h"

namespace reelsmith::animatediff {

RecipeInfo info() {
    return {.data = DataKind::CaptionedClips,
            .requirements = stableDiffusionRequirements,
            .requirementKeys = {"model.path"},
            .sampling = {.prompts = true},
            .lora = LoraExportInfo{.animateDiffLayout = true}};
}

}  // namespace reelsmith::animatediff
