#include "trainer/recipes/animatediff/downloads.h"

#include "trainer/diffusion/ddim_scheduler.h"
#include "trainer/diffusion/scheduler_config.h"
#include "trainer/recipes/animatediff/motion_unet.h"
#include "trainer/recipes/common/stable_diffusion/pipeline_folder.h"
#include "trainer/recipes/registry.h"

namespace reelsmith::animatediff {

ModelSources ModelSources::from(const Config& config) {
    const ModelSource unet(config, "model.unet");
    return {.base = {config, "model.path", PipelineFolder::downloadFilter(/*withUnet=*/!unet.isSet())},
            .unet = unet,
            .motionModule = {config, "model.motion_module"},
            .domainAdapter = {config, "model.domain_adapter"},
            .motionLora = {config, "model.motion_lora"}};
}

void planDownloads(const Config& config, DownloadPlan& plan) {
    const ModelSources sources = ModelSources::from(config);
    sources.base.addTo(plan, [&](const fs::path& folder) {
        const bool hasMotion = MotionUnetOptions::from(config).trained != TrainedLayers::Image;
        const DdimScheduler scheduler(
            withBetaSettings(PipelineFolder::checkConfigs(folder), config, hasMotion));
        UNetMotionConfig::read(folder / "unet");
    });
    for (const ModelSource& source :
         {sources.unet, sources.motionModule, sources.domainAdapter, sources.motionLora})
        source.addTo(plan);
}

}  // namespace reelsmith::animatediff
