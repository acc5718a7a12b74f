#include "trainer/diffusion/ddim_scheduler.h"
#include "trainer/models/unet/unet_motion_model.h"
#include "trainer/recipes/common/download_plan.h"
#include "trainer/recipes/common/stable_diffusion/pipeline_folder.h"
#include "trainer/recipes/registry.h"

namespace reelsmith::animatediff {

void planDownloads(const Config& config, DownloadPlan& plan) {
    plan.add("model.path", PipelineFolder::wanted(config.text("model.unet").empty()),
             [&](const fs::path& folder) {
                 const DdimScheduler sampler(withBetaSettings(PipelineFolder::checkConfigs(folder), config,
                                                              config.text("model.train") != "image"));
                 UNetMotionConfig::read(folder / "unet");
             });
    for (const char* key : {"model.unet", "model.motion_module", "model.domain_adapter", "model.motion_lora"})
        plan.add(key);
}

}  // namespace reelsmith::animatediff
