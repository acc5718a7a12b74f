#include "trainer/recipes/catalog/catalog.h"

namespace reelsmith::distill {

RecipeInfo info() {
    return {.data = DataKind::Prompts,
            .sampling = {.prompts = true, .laterPrompts = true, .files = {"sample.first_frame"}},
            .lora = LoraExportInfo{.sampler = "self_forcing"},
            .legacyDefaults = {{"optimizer.lr", "1e-5"}, {"critic.lr", "2e-6"}}};
}

}  // namespace reelsmith::distill
