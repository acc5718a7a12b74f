#include "trainer/recipes/registry.h"

#include "trainer/base/io/read_observer.h"
#include "trainer/hub/uri.h"
#include "trainer/recipes/common/downloads/download_plan.h"

namespace reelsmith {

void planDownloads(const Config& config, DownloadQueue& downloads) {
    const auto isOnHub = [&](const Setting& setting) {
        return setting.isPath() && config.text(setting.key).starts_with(HubUri::scheme);
    };
    if (std::ranges::none_of(config.schema().settings, isOnHub)) return;
    DownloadPlan plan(config, downloads);
#define RECIPE(name) \
    if (config.schema().recipe == #name) name::planDownloads(config, plan);
#include "trainer/recipes/catalog/recipes.def"
#undef RECIPE
    if (config.info().lora) plan.add("model.lora_start");
    if (downloads.bytes() > 0) plan.validateConfigs();
}

std::unique_ptr<Recipe> makeRecipe(const Config& config, Log& log) {
    {
        // What only a first download reads is no part of the model's description.
        const ReadObserver ignoreReads([](const fs::path&, std::string_view) {});
        DownloadQueue downloads(log);
        planDownloads(config, downloads);
        downloads.finish();
    }
#define RECIPE(name) \
    if (config.schema().recipe == #name) return name::create(config, log);
#include "trainer/recipes/catalog/recipes.def"
#undef RECIPE
    throw std::logic_error("no recipe is registered as " + config.schema().recipe);
}

}  // namespace reelsmith
