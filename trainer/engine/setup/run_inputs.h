#pragma once

// What a run depends on beyond its settings: a model and data. They are known by content, so they may move.

#include "trainer/engine/setup/job.h"

namespace reelsmith {

/// As a run's checkpoints record them. Reads the weights whose digests are not in the `checkpoint` that the
/// run continues from.
Manifest inputManifest(const Job& job, const std::optional<Manifest>& checkpoint);

/// The settings of `config` that lead to the run's model, or to its data, and differ from `recorded`.
struct MovedPaths {
    MovedPaths(const Config& config, const Config& recorded);

    TextList model;
    TextList data;
};

/// Throws ConfigError unless `recipe` has the model that `run` had at its checkpoint `saved`. Reads the
/// frozen weights, and for a model that has moved the others too. Returns a warning if it could not compare
/// all.
std::optional<std::string> expectSameModel(Recipe& recipe, const ModelDescription& description,
                                           const Config& config, const RunFolder& run, const Manifest& saved,
                                           const Job::RecipeFactory& makeRecipe);

/// Throws ConfigError if the data has `moved`, and is not what `saved` was trained and validated on.
void expectSameData(const DataSplit& data, const Config& config, const MovedPaths& moved,
                    const Manifest& saved);

/// Keeps other runs from pruning the checkpoints that `config` takes weights from.
void pinSourceCheckpoints(const Config& config, Log& log);

}  // namespace reelsmith
