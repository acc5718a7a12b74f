#include "trainer/diffusion/noise_schedule.h"
#include "trainer/models/io/pipeline_index.h"
#include "trainer/models/unet/unet_motion_model.h"
#include "trainer/recipes/common/download_plan.h"
#include "trainer/recipes/pose/frozen_encoders.h"
#include "trainer/recipes/registry.h"

namespace reelsmith::pose {

void planDownloads(const Config& config, DownloadPlan& plan) {
    const auto judgeUnet = [](const fs::path& folder) {
        expectPlainPipeline(folder.parent_path(), "unet");
        UNetMotionConfig::read(folder);
    };
    const auto judgeScheduler = [&](const fs::path& file) {
        const NoiseSchedule schedule(withBetaSettings(JsonFile(file), config, /*hasMotion=*/false));
    };
    plan.add("model.path",
             config.text("model.checkpoint").empty() ? DownloadFilter() : DownloadFilter::configs(),
             judgeUnet, "unet");
    plan.add("model.path", {}, judgeScheduler, "scheduler/scheduler_config.json");
    if (config.text("model.vae").empty()) plan.add("model.path", {}, readVaeConfig, "vae");
    plan.add("model.vae", DownloadFilter::part("vae"), readVaeConfig);
    plan.add("model.image_encoder",
             config.flag("model.random_encoder") ? DownloadFilter::configs() : DownloadFilter(),
             Dinov2Config::read);
    for (const char* key : {"model.motion_module", "model.checkpoint"}) plan.add(key);
}

}  // namespace reelsmith::pose
