#pragma once

#include "trainer/engine/compute.h"
#include "trainer/engine/recipe.h"

namespace reelsmith {

/// A config that has passed every check that needs no run folder: settings, model files, data, device.
struct Job {
    using RecipeFactory = std::unique_ptr<Recipe> (*)(const Config&);

    /// Throws ConfigError. Reads no tensors.
    Job(Config checked, RecipeFactory makeRecipe, Log& log);

    int64_t samplesPerStep() const {
        return config.integer("train.batch_size") * config.integer("train.accumulate");
    }

    /// What will be trained, as names and values for the user.
    std::vector<std::pair<std::string, std::string>> describe() const;

    Config config;
    Compute compute;
    std::unique_ptr<Recipe> recipe;
    std::unique_ptr<SampleSource> data;
};

}  // namespace reelsmith
