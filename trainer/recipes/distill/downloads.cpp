#include "trainer/recipes/common/video/downloads.h"

#include "trainer/recipes/common/download_plan.h"
#include "trainer/recipes/registry.h"

namespace reelsmith::distill {

void planDownloads(const Config& config, DownloadPlan& plan) {
    using Family = TransformerSizes::Family;
    const bool isRead = config.text("model.generator").empty() || config.text("critic.path").empty() ||
                        config.text("teacher.path").empty();
    if (const auto sizes = planTransformer(config, plan, "model.path", isRead);
        sizes && sizes->family != Family::Sana)
        config.reject("model.path", "is Wan 2.1, which can only be the teacher, in teacher.path");
    for (const char* key : {"model.generator", "critic.path"}) planTransformer(config, plan, key);
    planVideoCodec(config, plan);
    planTextEncoder(config, plan, "model");
    if (config.text("teacher.path").empty()) return;
    // A SANA-Video teacher shares the generator's text encoder.
    if (const auto teacher = planTransformer(config, plan, "teacher.path");
        !teacher || teacher->family != Family::Sana)
        planTextEncoder(config, plan, "teacher");
}

}  // namespace reelsmith::distill
