#include "trainer/recipes/common/video/downloads.h"

#include "trainer/recipes/distill/generator.h"
#include "trainer/recipes/registry.h"

namespace reelsmith::distill {

void planDownloads(const Config& config, DownloadPlan& plan) {
    const bool isRead = config.text("model.generator").empty() || config.text("critic.path").empty() ||
                        config.text("teacher.path").empty();
    if (const auto model = planTransformer(config, plan, "model.path", isRead))
        expectGenerator(config, *model);
    for (const char* key : {"model.generator", "critic.path"}) planTransformer(config, plan, key);
    planVae(config, plan);
    planTextEncoder(config, plan, "model");
    if (config.text("teacher.path").empty()) return;
    // A teacher of the generator's family shares its text encoder.
    if (const auto teacher = planTransformer(config, plan, "teacher.path");
        !teacher || !isOfGeneratorFamily(*teacher))
        planTextEncoder(config, plan, "teacher");
}

}  // namespace reelsmith::distill
