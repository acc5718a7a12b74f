#include "trainer/recipes/catalog/catalog.h"

namespace reelsmith::animatediff {

RecipeInfo info() {
    return {.data = DataKind::CaptionedClips,
            .sampling = {.prompts = true},
            .lora = LoraExportInfo{.animateDiffLayout = true}};
}

}  // namespace reelsmith::animatediff
