#include "trainer/recipes/text2video/downloads.h"

#include "trainer/diffusion/ddim_scheduler.h"
#include "trainer/diffusion/scheduler_config.h"
#include "trainer/recipes/registry.h"
#include "trainer/recipes/text2video/model_folder.h"

namespace reelsmith::text2video {

ModelSource baseModel(const Config& config) {
    return {config, "model.path", PipelineFolder::downloadFilter(!config.flag("model.from_scratch"))};
}

void planDownloads(const Config& config, DownloadPlan& plan) {
    baseModel(config).addTo(plan, [&](const fs::path& folder) {
        const DdimScheduler scheduler(withDiffusionSettings(ModelFolder::checkConfigs(folder), config));
    });
}

}  // namespace reelsmith::text2video
