#include "trainer/recipes/common/video/downloads.h"

#include "trainer/models/spec/experts.h"
#include "trainer/recipes/common/video/components.h"

namespace reelsmith {
namespace {

/// A component in its own setting, or else in the model's folder.
void planComponent(const Config& config, DownloadPlan& plan, const std::string& section,
                   const std::string& component, void (*validateConfig)(const fs::path&)) {
    const std::string key = section + "." + component;
    if (const std::string& given = config.text(key); !given.empty()) {
        plan.add(key, componentFilter(component, given), validateConfig);
    } else {
        plan.add(section + ".path", DownloadFilter::part(component),
                 [=](const fs::path& root) { validateConfig(root / component); });
    }
}

}  // namespace

std::unique_ptr<VideoModel> planTransformer(const Config& config, DownloadPlan& plan, const std::string& key,
                                            bool withWeights) {
    const fs::path place = plan.add(key, DownloadFilter::configs());
    if (place.empty()) return nullptr;
    const bool hasSecond = !config.valueOr<std::string>("model.low_noise").empty();
    auto model = config.blame(key, [&] {
        auto read = FamilyRegistry::builtIn().readConfig(transformerIn(place));
        return read ? withAnyExperts(std::move(read), transformerIn(place), hasSecond) : nullptr;
    });
    if (model && !withWeights) return model;
    plan.add(key, DownloadFilter::part(std::string(highNoiseExpert.denoiser)));
    if (!hasSecond && !findExpert(place, lowNoiseExpert).empty())
        plan.add(key, DownloadFilter::part(std::string(lowNoiseExpert.denoiser)));
    return model;
}

void planVae(const Config& config, DownloadPlan& plan) {
    planComponent(config, plan, "model", "vae",
                  [](const fs::path& place) { FamilyRegistry::builtIn().validateVaeConfig(place); });
}

void planTextEncoder(const Config& config, DownloadPlan& plan, const std::string& section) {
    planComponent(config, plan, section, "text_encoder",
                  [](const fs::path& place) { FamilyRegistry::builtIn().validateTextEncoderConfig(place); });
    planComponent(config, plan, section, "tokenizer", [](const fs::path&) {});
    // Without a pipeline, the tokenizer is the one beside the text encoder.
    const fs::path root = plan.add(section + ".path", DownloadFilter::configs());
    if (config.text(section + ".tokenizer").empty() && !fs::exists(root / "model_index.json"))
        plan.add(section + ".text_encoder", DownloadFilter::part("tokenizer"));
}

}  // namespace reelsmith
