#pragma once

#include "trainer/dataloader/options.h"
#include "trainer/engine/device/compute.h"
#include "trainer/engine/setup/data_split.h"
#include "trainer/engine/setup/memory_plan.h"
#include "trainer/plan/plan.h"
#include "trainer/run/checkpoint/checkpoints.h"

namespace reelsmith {

/// A config that has passed every check that needs no run folder: settings, model files, data, device.
struct Job {
    using RecipeFactory = std::function<std::unique_ptr<Recipe>(const Config&, Log&)>;

    /// Throws ConfigError. Reads no tensors. With an `assumedGpu`, its name, the job can only be estimated.
    Job(Config checked, const RecipeFactory& makeRecipe, Log& log, const WorldInfo& world = {},
        const std::optional<std::string>& assumedGpu = {});

    /// What will be trained, as names and values for the user.
    std::vector<std::pair<std::string, std::string>> describe() const;
    /// With the memory plan in place of any `auto`. The run stores `config`, so that each start plans anew.
    Config plannedConfig() const { return memoryPlan.appliedTo(config); }

    RecipeFactory factory;
    Config config;
    DataOptions dataOptions;
    CacheOptions cacheOptions;
    Compute compute;
    MemoryPlan memoryPlan = MemoryPlan::from(config, compute.device);
    ModelDescription model;
    std::unique_ptr<Recipe> recipe;
    DataSplit data;
    Plan plan;
    RetentionPolicy retention;
};

}  // namespace reelsmith
