#include "trainer/recipes/common/video/downloads.h"

#include "trainer/recipes/registry.h"

namespace reelsmith::flow {

void planDownloads(const Config& config, DownloadPlan& plan) {
    const bool isPretrained = !config.flag("model.from_scratch");
    const auto model =
        planTransformer(config, plan, "model.path", isPretrained && config.text("model.transformer").empty());
    if (isPretrained) planTransformer(config, plan, "model.transformer");
    planVae(config, plan);
    planTextEncoder(config, plan, "model");
    if (!model) return;
    for (const std::string& component : model->imageComponents())
        plan.add("model.path", DownloadFilter::part(component));
}

}  // namespace reelsmith::flow
