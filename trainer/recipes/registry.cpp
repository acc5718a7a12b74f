#include "trainer/recipes/registry.h"

#include "trainer/base/io/read_observer.h"
#include "trainer/formats/gguf.h"
#include "trainer/formats/pretrained/weight_names.h"
#include "trainer/hub/uri.h"
#include "trainer/recipes/common/downloads/download_plan.h"

namespace reelsmith {
namespace {

/// Whether a folder has anything that a model is opened by: weights, a config or a tokenizer.
bool hasModelFiles(const fs::path& folder) {
    std::error_code unreadable;
    return std::ranges::any_of(fs::directory_iterator(folder, unreadable), [](const fs::path& file) {
        return isWeightsFileName(file.filename()) || file.extension() == ".json" ||
               file.extension() == ".model";
    });
}

/// A recipe would only report the folders or configs that it misses in such a place.
void expectNoGgufModels(const Config& config) {
    for (const Setting& setting : config.schema().settings) {
        const std::string section = setting.section();
        if (!setting.isRunInput() || section == "data" || section == "validation") continue;
        const std::string& path = config.text(setting.key);
        if (!hasModelFiles(path)) config.blame(setting.key, [&] { expectNoGguf(path); });
    }
}

/// Not every command needs every path, so only those that cannot have been meant are refused here.
void expectNoMiswrittenPaths(const Config& config) {
    for (const Setting& setting : config.schema().settings) {
        if (setting.type != SettingType::InputPath || setting.section() == "data" ||
            setting.section() == "validation")
            continue;
        const std::string& path = config.text(setting.key);
        if (std::string reason = miswrittenPathReason(path); !reason.empty())
            config.reject(setting.key, std::move(reason));
    }
}

}  // namespace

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
    for (const char* key : {"model.lora_start", "model.lora_start_low_noise"}) {
        if (config.has(key)) plan.add(key);
    }
    if (downloads.bytes() > 0) plan.validateConfigs();
}

std::unique_ptr<Recipe> makeRecipe(const Config& config, Log& log) {
    expectNoMiswrittenPaths(config);
    expectNoGgufModels(config);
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
