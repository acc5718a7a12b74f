#include "trainer/engine/job.h"

#include "trainer/base/strings.h"

namespace reelsmith {

Job::Job(Config checked, RecipeFactory makeRecipe, Log& log) : config(std::move(checked)) {
    if (auto missing = config.missingPaths(); !missing.empty()) throw ConfigError(std::move(missing));
    compute = Compute::choose(config);
    recipe = makeRecipe(config);
    data = recipe->openData(log);
}

std::vector<std::pair<std::string, std::string>> Job::describe() const {
    int64_t trained = 0;
    int64_t frozen = 0;
    for (const Network& network : recipe->networks())
        (network.trains ? trained : frozen) += network.parameters->elementCount();
    const int64_t steps = config.integer("train.steps");
    const double epochs = static_cast<double>(steps * samplesPerStep()) / static_cast<double>(data->size());
    // Four bytes each for a weight, its gradient and AdamW's two moments; a checkpoint has no gradients.
    return {{"Recipe", config.schema().title},
            {"Device", compute.description},
            {"Data", counted(data->size(), "clip")},
            {"Length", fmt::format("{} of {}, {:.1f} epochs", counted(steps, "step"),
                                   counted(samplesPerStep(), "clip"), epochs)},
            {"Parameters", fmt::format("{} trained, {} frozen", withCommas(trained), withCommas(frozen))},
            {"Memory", formatBytes(16 * trained + 4 * frozen) + " before activations"},
            {"Checkpoint", formatBytes(12 * trained) + " each"}};
}

}  // namespace reelsmith
