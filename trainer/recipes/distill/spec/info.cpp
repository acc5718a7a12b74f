#include "trainer/recipes/catalog/catalog.h"

namespace reelsmith::distill {

RecipeInfo info() {
    return {.data = DataKind::Prompts,
            .sampling = {.prompts = true, .laterPrompts = true, .files = {"sample.first_frame"}},
            .lora = LoraExportInfo{.adaptsVideoTransformers = true,
                                   .omittedNetworks = {"critic"},
                                   .sampler = "self_forcing"},
            .plots = {.first = {"loss", "generator/loss", "generator/dmd_gradient", "grad_norm",
                                "generator/grad_norm", "lr", "generator/lr"},
                      .firstUpdate = "critic"},
            .legacyDefaults = {{"optimizer.lr", "1e-5"}, {"critic.lr", "2e-6"}}};
}

}  // namespace reelsmith::distill
