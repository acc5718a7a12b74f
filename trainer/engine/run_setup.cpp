#include "trainer/engine/run_setup.h"

#include <unistd.h>

#include "trainer/base/strings.h"
#include "trainer/config/loader.h"
#include "trainer/engine/snapshot.h"
#include "trainer/run/requests.h"
#include "trainer/run/status.h"

namespace reelsmith {
namespace {

/// Takes over the run's seed if the job leaves it open, and lists the other settings that differ.
void compareSettings(StartingPoint& start, const Config& config, const RunFolder& folder) {
    const Catalog sameRecipe{config.schema()};
    const ParsedConfig stored = parseConfig(sameRecipe, readText(folder.config()), folder.config());
    if (!stored.config) {
        throw BadInput("the run in {} cannot be continued with this config: {}", folder.root().string(),
                       stored.problems.at(0).text());
    }
    if (!std::holds_alternative<int64_t>(config.value("seed")))
        start.config = config.with("seed", chooseSeed(*stored.config));

    // A run that failed before its first step, perhaps for want of memory, has nothing to stay true to.
    std::error_code absent;
    const bool hasBegun =
        start.checkpoint.manifest || (fs::file_size(folder.metrics(), absent) > 0 && !absent);
    std::vector<Problem> refusals;
    for (const Setting& setting : config.schema().settings) {
        const Value& now = start.config.value(setting.key);
        if (stored.config->value(setting.key) == now) continue;
        const std::string before = formatValue(stored.config->value(setting.key));
        if (setting.fixedInRun && hasBegun) {
            refusals.push_back(config.problem(
                setting.key,
                fmt::format("cannot change within a run, and the one in {} has {}; start a new run instead",
                            folder.root().string(), before)));
        }
        start.changes.push_back(
            fmt::format("{} changes from {} to {}", setting.key, before, formatValue(now)));
    }
    if (!refusals.empty()) throw ConfigError(std::move(refusals));
}

void expectStepsLeft(const StartingPoint& start, const Job& job, const RunFolder& folder) {
    // Only a crash or a failure leaves steps beyond the newest checkpoint, which may then be made again.
    const RunStatus last = readStatus(folder).value_or(RunStatus{});
    if (!last.isActive() && last.state != RunState::Failed && last.step > start.step() &&
        start.checkpoint.damaged.empty()) {
        throw BadInput(
            "the run in {} reached step {}, but that checkpoint is gone; put it back, or start a new run",
            folder.root().string(), last.step);
    }
    // With no step left, changed settings would go on record without ever having trained anything.
    const int64_t left = job.plan.totalSteps() - start.step();
    if (left < 0 || (left == 0 && !start.changes.empty())) {
        job.config.reject(
            "train.steps",
            fmt::format("the run in {} is already at step {}; raise this to go on, or start a new run",
                        folder.root().string(), start.step()));
    }
}

}  // namespace

StartingPoint findStartingPoint(const Job& job, const RunFolder& folder) {
    folder.expectRunOrFree();
    StartingPoint start{.config = job.config.with("seed", chooseSeed(job.config))};
    if (!folder.holdsRun()) return start;
    start.checkpoint = newestSoundCheckpoint(folder, Needed::Everything);
    compareSettings(start, job.config, folder);
    expectStepsLeft(start, job, folder);
    if (!start.checkpoint.manifest) return start;

    const Manifest& saved = *start.checkpoint.manifest;
    bindCheckpoint(*job.recipe, folder.checkpoint(saved.step), saved, WeightKind::Trained);
    for (const auto& [step, fault] : start.checkpoint.damaged)
        start.warnings.push_back(
            fmt::format("the checkpoint of step {} is damaged, so the run goes back to step {}: {}", step,
                        saved.step, fault));
    if (const auto clips = std::ssize(job.data.training().members); clips != saved.clips) {
        start.warnings.push_back(
            fmt::format("the data now has {}, not {}, so their order differs from here on",
                        counted(clips, "clip"), saved.clips));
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
    const std::array parts{folder.root(), folder.requests(), folder.samples(), folder.checkpoints()};
    for (const fs::path& part : parts) removePartials(part);  // first, since they may be what fills the disk
    writeAtomically(folder.config(), config.toYaml());
    for (const fs::path& part : parts) fs::create_directories(part);
    for (const RequestFile& stale : pendingRequests(folder)) stale.remove();
}

}  // namespace reelsmith
