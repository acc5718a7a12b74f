#include "trainer/diffusion/ddim_scheduler.h"
#include "trainer/models/io/model_files.h"
#include "trainer/models/unet/unet_motion_model.h"
#include "trainer/models/vision/sam_encoder.h"
#include "trainer/recipes/common/download_plan.h"
#include "trainer/recipes/common/stable_diffusion/pipeline_folder.h"
#include "trainer/recipes/registry.h"

namespace reelsmith::outpaint {

void planDownloads(const Config& config, DownloadPlan& plan) {
    plan.add("model.path", PipelineFolder::wanted(config.text("model.checkpoint").empty()),
             [&](const fs::path& folder) {
                 const DdimScheduler sampler(
                     withBetaSettings(PipelineFolder::checkConfigs(folder), config, /*hasMotion=*/true));
                 UNetMotionConfig::read(folder / "unet");
             });
    for (const char* key : {"model.checkpoint", "model.motion_module", "model.ip_adapter"}) plan.add(key);
    if (!config.flag("anchor.enabled")) return;
    plan.add("anchor.encoder",
             config.flag("anchor.random_encoder") ? DownloadFilter::configs() : DownloadFilter(),
             [](const fs::path& place) {
                 if (const auto file = findConfig(place)) SamConfig::read(file->parent_path());
             });
}

}  // namespace reelsmith::outpaint
