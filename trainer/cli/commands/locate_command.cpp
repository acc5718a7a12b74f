#include "trainer/cli/commands/commands.h"
#include "trainer/cli/console.h"
#include "trainer/engine/setup/run_inputs.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/catalog/settings/common_settings.h"
#include "trainer/recipes/registry.h"
#include "trainer/run/control/liveness.h"
#include "trainer/run/settings/saved_config.h"

namespace reelsmith {

ExitCode locateCommand(const Arguments& arguments) {
    const RunFolder run(arguments.source);
    run.expectRun();
    const RunLock lock(run);
    const Config recorded = loadSavedConfig(recipeCatalog(), run.root());
    const Config config = loadSavedConfig(recipeCatalog(), run.root(), arguments.overrides);
    if (&config.schema() != &recorded.schema()) throw BadInput("the recipe of a run cannot change");
    for (const Setting& setting : config.schema().settings) {
        if (config.value(setting.key) == recorded.value(setting.key)) continue;
        if (!setting.hasPaths())
            config.reject(setting.key, "is not a path; change it when you continue the run");
        if (!setting.fixedInRun) continue;
        if (std::string fault = missingPathReason(config.text(setting.key)); !fault.empty())
            config.reject(setting.key, std::move(fault));
    }

    if (const auto saved = latestValidCheckpoint(run, CheckpointScope::Weights).manifest) {
        Console console;
        std::unique_ptr<Recipe> recipe;
        const auto model =
            ModelDescription::of([&] { recipe = makeRecipe(withoutPreviewInputs(config), console.log()); });
        const MovedPaths moved(config, recorded);
        if (!moved.data.empty())
            expectSameData(DataSplit(*recipe, config, console.log()), config, moved, *saved);
        const auto warning = moved.model.empty()
                                 ? std::nullopt
                                 : expectSameModel(*recipe, model, config, run, *saved, makeRecipe);
        if (warning) console.log().warn(*warning);
    }
    writeAtomically(run.config(), config.toYaml());
    return ExitCode::Done;
}

}  // namespace reelsmith
