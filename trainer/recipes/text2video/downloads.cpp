#include "trainer/diffusion/ddim_scheduler.h"
#include "trainer/recipes/common/download_plan.h"
#include "trainer/recipes/registry.h"
#include "trainer/recipes/text2video/model_folder.h"

namespace reelsmith::text2video {

void planDownloads(const Config& config, DownloadPlan& plan) {
    plan.add(
        "model.path", PipelineFolder::wanted(!config.flag("model.from_scratch")),
        [&](const fs::path& folder) {
            const DdimScheduler sampler(withDiffusionSettings(ModelFolder::checkConfigs(folder), config));
        });
}

}  // namespace reelsmith::text2video
