#include "trainer/recipes/outpaint/downloads.h"

#include "trainer/diffusion/ddim_scheduler.h"
#include "trainer/diffusion/scheduler_config.h"
#include "trainer/models/io/model_files.h"
#include "trainer/models/unet/unet_motion_model.h"
#include "trainer/models/vision/sam_encoder.h"
#include "trainer/recipes/common/stable_diffusion/pipeline_folder.h"
#include "trainer/recipes/registry.h"

namespace reelsmith::outpaint {

ModelSources ModelSources::from(const Config& config) {
    const ModelSource checkpoint(config, "model.checkpoint");
    ModelSources sources{
        .base = {config, "model.path", PipelineFolder::downloadFilter(/*withUnet=*/!checkpoint.isSet())},
        .checkpoint = checkpoint,
        .motionModule = {config, "model.motion_module"},
        .ipAdapter = {config, "model.ip_adapter"},
        .randomAnchorEncoder = config.flag("anchor.random_encoder")};
    if (config.flag("anchor.enabled"))
        sources.anchorEncoder.emplace(
            config, "anchor.encoder",
            sources.randomAnchorEncoder ? DownloadFilter::configs() : DownloadFilter());
    return sources;
}

void planDownloads(const Config& config, DownloadPlan& plan) {
    const ModelSources sources = ModelSources::from(config);
    sources.base.addTo(plan, [&](const fs::path& folder) {
        const DdimScheduler scheduler(
            withBetaSettings(PipelineFolder::checkConfigs(folder), config, /*hasMotion=*/true));
        UNetMotionConfig::read(folder / "unet");
    });
    for (const ModelSource& source : {sources.checkpoint, sources.motionModule, sources.ipAdapter})
        source.addTo(plan);
    if (!sources.anchorEncoder) return;
    sources.anchorEncoder->addTo(plan, [](const fs::path& path) {
        if (const auto file = findConfig(path)) SamConfig::read(file->parent_path());
    });
}

}  // namespace reelsmith::outpaint
