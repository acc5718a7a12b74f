#include "trainer/recipes/catalog/catalog.h"

namespace reelsmith::text2video {

RecipeInfo info() {
    return {.data = DataKind::CaptionedClips, .sampling = {.prompts = true}, .lora = LoraExportInfo()};
}

}  // namespace reelsmith::text2video
