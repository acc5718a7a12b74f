#include "trainer/recipes/common/video/downloads.h"

#include "trainer/recipes/common/download_plan.h"
#include "trainer/recipes/registry.h"

namespace reelsmith::flow {

void planDownloads(const Config& config, DownloadPlan& plan) {
    const bool isTrained = !config.flag("model.from_scratch");
    planTransformer(config, plan, "model.path", isTrained && config.text("model.transformer").empty());
    if (isTrained) planTransformer(config, plan, "model.transformer");
    planVideoCodec(config, plan);
    planTextEncoder(config, plan, "model");
}

}  // namespace reelsmith::flow
