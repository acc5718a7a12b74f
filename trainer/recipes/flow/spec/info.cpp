#include "trainer/base/text/strings.h"
#include "trainer/recipes/catalog/catalog.h"

namespace reelsmith::flow {

RecipeInfo info() {
    return {.data = DataKind::CaptionedClips,
            .sampling = {.prompts = true},
            .lora = LoraExportInfo{.sampler = "euler", .recordsArchitecture = true},
            .legacyDefaults = {{"data.fps", "0"}, {"model.motion_score", "10"}}};
}

}  // namespace reelsmith::flow
