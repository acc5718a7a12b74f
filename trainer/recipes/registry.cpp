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

constexpr std::array loraKeys{"model.lora_start", "model.lora_start_low_noise", "preview.loras",
                              "preview.low_noise_loras"};

bool isOnHub(const std::string& path) {
    return path.starts_with(HubUri::scheme);
}

/// Lists of paths are for previews, and a command that renders none has emptied them.
void expectListedFiles(const Config& config) {
    for (const Problem& problem : config.missingPaths()) {
        if (config.schema().find(problem.key)->isPathList()) throw ConfigError({problem});
    }
    for (const Setting& setting : config.schema().settings) {
        if (setting.isPathList() && std::ranges::count(loraKeys, setting.key) == 0 &&
            std::ranges::any_of(config.list(setting.key), isOnHub))
            config.reject(setting.key, "takes files on this machine, and no hf:// address");
    }
}

}  // namespace

void planDownloads(const Config& config, DownloadQueue& downloads) {
    const auto readsHub = [&](const Setting& setting) {
        return setting.hasPaths() && std::ranges::any_of(pathsIn(config.value(setting.key)), isOnHub);
    };
    if (std::ranges::none_of(config.schema().settings, readsHub)) return;
    DownloadPlan plan(config, downloads);
#define RECIPE(name) \
    if (config.schema().recipe == #name) name::planDownloads(config, plan);
#include "trainer/recipes/catalog/recipes.def"
#undef RECIPE
    for (const char* key : loraKeys) {
        if (!config.has(key)) continue;
        for (const std::string& path : pathsIn(config.value(key))) {
            if (isOnHub(path)) config.blame(key, [&] { downloads.add(path); });
        }
    }
    if (downloads.bytes() > 0) plan.validateConfigs();
}

std::unique_ptr<Recipe> makeRecipe(const Config& config, Log& log) {
    expectNoMiswrittenPaths(config);
    expectListedFiles(config);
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
