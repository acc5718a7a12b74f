#include "trainer/engine/run_setup.h"

#include "trainer/config/loader.h"
#include "trainer/run/requests.h"

namespace reelsmith {

std::vector<std::string> checkContinuation(const Config& config, const RunFolder& folder) {
    folder.expectRunOrFree();
    if (!folder.holdsRun()) return {};
    const Catalog sameRecipe{config.schema()};
    const ParsedConfig stored = parseConfig(sameRecipe, readText(folder.config()), folder.config());
    if (!stored.config) {
        throw BadInput("the run in {} cannot be continued with this config: {}", folder.root().string(),
                       stored.problems.at(0).text());
    }

    std::vector<std::string> changes;
    std::vector<Problem> refusals;
    for (const Setting& setting : config.schema().settings) {
        if (stored.config->value(setting.key) == config.value(setting.key)) continue;
        const std::string before = formatValue(stored.config->value(setting.key));
        if (setting.fixedInRun) {
            refusals.push_back(config.problem(
                setting.key,
                fmt::format("cannot change within a run, and the one in {} has {}; start a new run instead",
                            folder.root().string(), before)));
        }
        changes.push_back(fmt::format("{} changes from {} to {}", setting.key, before,
                                      formatValue(config.value(setting.key))));
    }
    const auto saved = folder.checkpointSteps();
    if (!saved.empty() && config.integer("train.steps") < saved.back()) {
        refusals.push_back(config.problem("train.steps", fmt::format("the run in {} is already at step {}",
                                                                     folder.root().string(), saved.back())));
    }
    if (!refusals.empty()) throw ConfigError(std::move(refusals));
    return changes;
}

void prepareRunFolder(const Config& config, const RunFolder& folder) {
    writeAtomically(folder.config(), config.toYaml());
    for (const fs::path& part : {folder.root(), folder.requests(), folder.samples(), folder.checkpoints()}) {
        fs::create_directories(part);
        removePartials(part);
    }
    for (const RequestFile& stale : pendingRequests(folder)) stale.remove();
}

}  // namespace reelsmith
