#include "trainer/recipes/pose/downloads.h"

#include "trainer/diffusion/noise_schedule.h"
#include "trainer/diffusion/scheduler_config.h"
#include "trainer/models/io/pipeline_index.h"
#include "trainer/models/unet/unet_motion_model.h"
#include "trainer/recipes/pose/frozen_encoders.h"
#include "trainer/recipes/registry.h"

namespace reelsmith::pose {

ModelSources ModelSources::from(const Config& config) {
    const ModelSource checkpoint(config, "model.checkpoint");
    const ModelSource vae(config, "model.vae", DownloadFilter::part("vae"));
    const bool isRandom = config.flag("model.random_encoder");
    return {.unet = {config, "model.path", checkpoint.isSet() ? DownloadFilter::configs() : DownloadFilter(),
                     "unet"},
            .scheduler = {config, "model.path", {}, "scheduler/scheduler_config.json"},
            .vae = vae.isSet() ? vae : ModelSource(config, "model.path", {}, "vae"),
            .imageEncoder = {config, "model.image_encoder",
                             isRandom ? DownloadFilter::configs() : DownloadFilter()},
            .randomImageEncoder = isRandom,
            .motionModule = {config, "model.motion_module"},
            .checkpoint = checkpoint};
}

fs::path resolvePart(const Config& config, const ModelSource& source, Log& log) {
    fs::path path = source.resolve(log);
    if (!source.subpath.empty() && !fs::exists(path))
        config.reject(source.key, fmt::format("{} is not a diffusers model folder: it has no {}",
                                              source.address, source.subpath));
    return path;
}

void planDownloads(const Config& config, DownloadPlan& plan) {
    const ModelSources sources = ModelSources::from(config);
    sources.unet.addTo(plan, [](const fs::path& folder) {
        expectPlainPipeline(folder.parent_path(), "unet");
        UNetMotionConfig::read(folder);
    });
    sources.scheduler.addTo(plan, [&](const fs::path& file) {
        const NoiseSchedule schedule(withBetaSettings(JsonFile(file), config, /*hasMotion=*/false));
    });
    sources.vae.addTo(plan, readVaeConfig);
    sources.imageEncoder.addTo(plan, Dinov2Config::read);
    sources.motionModule.addTo(plan);
    sources.checkpoint.addTo(plan);
}

}  // namespace reelsmith::pose
