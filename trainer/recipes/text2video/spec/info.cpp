#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/catalog/requirements.h"

namespace reelsmith::text2video {

RecipeInfo info() {
    return {.data = DataKind::CaptionedClips,
            .requirements = stableDiffusionRequirements,
            .requirementKeys = {"model.path"},
            .sampling = {.prompts = true},
            .lora = LoraExportInfo()};
}

}  // namespace reelsmith::text2video
