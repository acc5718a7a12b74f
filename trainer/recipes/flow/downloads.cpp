#include "trainer/recipes/common/video/downloads.h"

#include "trainer/models/spec/experts.h"
#include "trainer/recipes/common/video/components.h"
#include "trainer/recipes/registry.h"

namespace reelsmith::flow {
namespace {

/// An expert's file is tens of gigabytes, and its name is known before that.
void expectBothExperts(const Config& config, const fs::path& root) {
    if (!config.text("model.low_noise").empty() || !config.text("model.transformer").empty()) return;
    const Expert named = config.blame("model.path", [&] { return expertAt(transformerIn(root)); });
    if ((named == Expert::HighNoise || named == Expert::LowNoise) && findExpert(root, lowNoiseExpert).empty())
        rejectMissingExpert(config, root);
}

}  // namespace

void planDownloads(const Config& config, DownloadPlan& plan) {
    const bool isPretrained = !config.flag("model.from_scratch");
    const auto model =
        planTransformer(config, plan, "model.path", isPretrained && config.text("model.transformer").empty());
    if (isPretrained) {
        expectBothExperts(config, plan.add("model.path", DownloadFilter::configs()));
        planTransformer(config, plan, "model.transformer");
        plan.add("model.low_noise", DownloadFilter::part(std::string(lowNoiseExpert.denoiser)));
    }
    planVae(config, plan);
    planTextEncoder(config, plan, "model");
    plan.add("model.image_encoder", DownloadFilter::part("image_encoder"));
    if (!model || !config.text("model.image_encoder").empty()) return;
    for (const std::string& component : model->imageComponents())
        plan.add("model.path", DownloadFilter::part(component));
}

}  // namespace reelsmith::flow
