#include "trainer/engine/run_setup.h"

#include <unistd.h>

#include "trainer/config/loader.h"
#include "trainer/run/requests.h"
#include "trainer/run/status.h"

namespace reelsmith {
namespace {

std::vector<std::string> compareSettings(const Config& config, const RunFolder& folder) {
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
    if (!refusals.empty()) throw ConfigError(std::move(refusals));
    return changes;
}

}  // namespace

StartingPoint findStartingPoint(const Job& job, const RunFolder& folder) {
    folder.expectRunOrFree();
    if (!folder.holdsRun()) return {};
    StartingPoint start{.changes = compareSettings(job.config, folder)};
    if (const auto saved = folder.checkpointSteps(); !saved.empty()) {
        start.checkpoint = folder.checkpoint(saved.back());
        start.position = bindCheckpoint(*job.recipe, *start.checkpoint);
        expectOptimizerState(*job.recipe, *start.checkpoint);
    }

    // Only a crash or a failure leaves steps beyond the newest checkpoint, which may then be made again.
    const RunStatus last = readStatus(folder).value_or(RunStatus{});
    if (!last.isActive() && last.state != RunState::Failed && last.step > start.position.step) {
        throw BadInput(
            "the run in {} reached step {}, but that checkpoint is gone; put it back, or start a new run",
            folder.root().string(), last.step);
    }
    // With no step left, changed settings would go on record without ever having trained anything.
    const int64_t left = job.config.integer("train.steps") - start.position.step;
    if (left < 0 || (left == 0 && !start.changes.empty())) {
        job.config.reject(
            "train.steps",
            fmt::format("the run in {} is already at step {}; raise this to go on, or start a new run",
                        folder.root().string(), start.position.step));
    }
    return start;
}

void expectWritable(const Config& config, const RunFolder& folder) {
    fs::path nearest = folder.root();
    for (std::error_code unreadable; !fs::exists(nearest, unreadable);) nearest = nearest.parent_path();
    if (fs::is_directory(nearest) && ::access(nearest.c_str(), W_OK | X_OK) == 0) return;
    const std::string fault =
        fmt::format("cannot write the run folder {}: {} is {}", folder.root().string(), nearest.string(),
                    fs::is_directory(nearest) ? "read-only" : "a file");
    if (folder.root().parent_path() == newRunFolder(config).root().parent_path())
        config.reject("output.path", fault);
    throw BadInput("{}", fault);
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
