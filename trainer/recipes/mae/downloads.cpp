#include "trainer/models/io/model_files.h"
#include "trainer/models/videomae/video_mae_files.h"
#include "trainer/recipes/common/downloads/download_plan.h"
#include "trainer/recipes/registry.h"

namespace reelsmith::mae {

void planDownloads(const Config& /*config*/, DownloadPlan& plan) {
    plan.add("model.path", {}, [](const fs::path& place) {
        if (const auto file = findConfig(place)) expectVideoMae(JsonFile(*file));
    });
}

}  // namespace reelsmith::mae
