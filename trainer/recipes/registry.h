#pragma once

#include "trainer/config/config.h"
#include "trainer/engine/recipe.h"

namespace reelsmith {

class DownloadPlan;
class DownloadQueue;

// Each recipe's folder defines these.
#define RECIPE(name)                                                \
    namespace name {                                                \
    std::unique_ptr<Recipe> create(const Config& config, Log& log); \
    void planDownloads(const Config& config, DownloadPlan& plan);   \
    }
#include "trainer/recipes/catalog/recipes.def"
#undef RECIPE

/// Queues the missing files of the recipe's hf:// models and, if there are any, validates the configs of all
/// its models first.
/// Throws ConfigError.
void planDownloads(const Config& config, DownloadQueue& downloads);

/// The recipe that `config` names, after downloading what it lacks. Throws ConfigError.
std::unique_ptr<Recipe> makeRecipe(const Config& config, Log& log);

}  // namespace reelsmith
