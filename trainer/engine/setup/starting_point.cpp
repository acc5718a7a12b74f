#include "trainer/engine/setup/starting_point.h"

#include <unistd.h>

#include "trainer/base/io/path_hints.h"
#include "trainer/base/text/strings.h"
#include "trainer/config/loader.h"
#include "trainer/engine/checkpoint/snapshot.h"
#include "trainer/engine/setup/model_loading.h"
#include "trainer/engine/setup/run_inputs.h"
#include "trainer/run/control/requests.h"
#include "trainer/run/control/status.h"
#include "trainer/run/settings/saved_config.h"

namespace reelsmith {
namespace {

constexpr auto moves = "moves";

/// Adopts the run's seed if the job's is random, and lists the other settings that differ. The user may have
/// edited the run's config.yaml, `recorded`, so only paths are compared with that. Paths may change; their
/// content is checked separately.
void compareSettings(StartingPoint& start, const Job& job, const Config& recorded, const RunFolder& folder) {
    const Config& config = job.config;
    const Config saved = job.data.withDetectedSettings(
        start.checkpoint.manifest ? readStoredConfig(config.schema(), folder.checkpoint(start.step()))
                                  : recorded);
    if (!std::holds_alternative<int64_t>(config.value("seed")))
        start.config = config.with("seed", chooseSeed(saved));

    // A run that failed before its first step, as by running out of memory, may change any setting.
    std::error_code absent;
    const bool hasStarted =
        start.checkpoint.manifest || (fs::file_size(folder.metrics(), absent) > 0 && !absent);
    std::vector<Problem> problems;
    for (const Setting& setting : config.schema().settings) {
        const Value& before = (setting.isPath() ? recorded : saved).value(setting.key);
        const Value& now = start.config.value(setting.key);
        if (before == now) continue;
        if (setting.fixedInRun && hasStarted && !setting.isPath()) {
            problems.push_back(config.problem(
                setting.key,
                fmt::format("cannot change within a run, and the one in {} has {}; start a new run instead",
                            folder.root().string(), formatValue(before))));
        }
        start.changes.push_back(fmt::format("{} {} from {} to {}", setting.key,
                                            setting.isRunInput() ? moves : "changes", formatValue(before),
                                            formatValue(now)));
    }
    if (!problems.empty()) throw ConfigError(std::move(problems));
}

void compareBatch(StartingPoint& start, const Job& job) {
    const int64_t before = start.checkpoint.manifest ? start.checkpoint.manifest->samplesPerStep : 0;
    if (before == 0 || before == job.plan.samplesPerStep()) return;
    if (job.config.span("train.steps").unit == Span::Unit::Epochs) {
        job.config.reject(
            "train.steps",
            fmt::format("is in epochs, which the run has counted at {} a step; keep train.batch_size "
                        "times train.accumulate times the ranks at that, or give this in steps",
                        pluralize(before, "clip")));
    }
    start.warnings.push_back(
        fmt::format("a step now takes {}, not {}", pluralize(job.plan.samplesPerStep(), "clip"), before));
}

void expectStepsLeft(const StartingPoint& start, const Job& job, const RunFolder& folder) {
    const int64_t saved = readStatus(folder).value_or(RunStatus{}).savedStep;
    if (saved > start.step() && start.checkpoint.damaged.empty()) {
        throw BadInput(
            "the run in {} was saved at step {}, but that checkpoint is gone; put it back, or delete "
            "status.json to go back to step {}",
            folder.root().string(), saved, start.step());
    }
    // With no step left, changed settings would go on record without ever having trained anything.
    const auto concernsTraining = [](const std::string& change) {
        return !change.starts_with("preview.") && !change.starts_with("sample.") &&
               !change.starts_with("export.") && !change.starts_with("checkpoint.") &&
               !change.starts_with("parallel.") && !change.starts_with("devices ") &&
               !change.starts_with("data.encoding ") && split(change, ' ').at(1) != moves;
    };
    const int64_t left = job.plan.totalSteps() - start.step();
    if (left < 0 || (left == 0 && std::ranges::any_of(start.changes, concernsTraining))) {
        job.config.reject(
            "train.steps",
            fmt::format("the run in {} is already at step {}; raise this to go on, or start a new run",
                        folder.root().string(), start.step()));
    }
}

/// A finished run whose optimizer's files have been deleted to save space is not damaged.
CheckpointScope neededFor(const Job& job, const RunFolder& folder) {
    const auto steps = folder.checkpointSteps();
    if (steps.empty() || steps.back() != job.plan.totalSteps()) return CheckpointScope::Everything;
    const auto isThere = [&](const Update& update) {
        return fs::exists(folder.checkpoint(steps.back()) / optimizerFile(update.name));
    };
    return std::ranges::any_of(job.recipe->updates(), isThere) ? CheckpointScope::Everything
                                                               : CheckpointScope::Weights;
}

}  // namespace

Config readStoredConfig(const Schema& schema, const fs::path& folder) {
    const fs::path file = folder / "config.yaml";
    const Catalog sameRecipe{schema};
    const ParsedConfig stored = parseConfig(sameRecipe, readSavedConfig(sameRecipe, folder), file);
    if (!stored.config)
        throw BadInput("the run in {} cannot be continued with this config: {}", folder.string(),
                       stored.problems.at(0).text());
    Config::Fields fields;  // again, since that one refers to the copy of the schema
    for (const Setting& setting : schema.settings) fields[setting.key] = {stored.config->value(setting.key)};
    return {schema, stored.config->name(), std::move(fields)};
}

StartingPoint findStartingPoint(const Job& job, const RunFolder& folder) {
    folder.expectRunOrEmpty();
    StartingPoint start{.config = job.config.with("seed", chooseSeed(job.config))};
    if (!folder.containsRun()) return start;
    start.checkpoint = latestValidCheckpoint(folder, neededFor(job, folder));
    const Config recorded = readStoredConfig(job.config.schema(), folder.root());
    compareSettings(start, job, recorded, folder);
    compareBatch(start, job);
    expectStepsLeft(start, job, folder);
    if (!start.checkpoint.manifest) return start;

    const Manifest& saved = *start.checkpoint.manifest;
    expectSameData(job.data, job.config, MovedPaths(job.config, recorded), saved);
    if (const auto warning = expectSameModel(*job.recipe, job.model, job.config, folder, saved, job.factory))
        start.warnings.push_back(*warning);
    bindCheckpoint(*job.recipe, folder.checkpoint(saved.step), saved, WeightKind::Trained);
    for (const auto& [step, reason] : start.checkpoint.damaged)
        start.warnings.push_back(
            fmt::format("the checkpoint of step {} is damaged, so the run goes back to step {}: {}", step,
                        saved.step, reason));
    if (job.data.trainingDigest() != saved.dataDigest) {
        const int64_t clips = std::ssize(job.data.training().members);
        start.warnings.push_back(
            fmt::format("the training data has changed since step {}: {}", saved.step,
                        clips == saved.clips
                            ? "it has as many clips, but their content, captions, repeats or order differ"
                            : fmt::format("it has {}, not {}", pluralize(clips, "clip"), saved.clips)));
    }
    if (job.data.validationDigest() != saved.validationDigest) {
        start.warnings.push_back(
            fmt::format("the validation clips have changed since step {}, so their loss is not comparable "
                        "with the earlier ones, and some may have been trained on",
                        saved.step));
    }
    return start;
}

StartingPoint followStartingPoint(const Job& job, const RunFolder& folder, int64_t seed, int64_t step) {
    StartingPoint start{.config = job.config.with("seed", seed)};
    if (step < 0) return start;
    if (!fs::exists(folder.checkpoint(step)))
        throw BadInput("cannot see {}; the run folder must be on a disk that all machines share",
                       folder.checkpoint(step).string());
    start.checkpoint.manifest = readManifest(folder.checkpoint(step));
    bindCheckpoint(*job.recipe, folder.checkpoint(step), *start.checkpoint.manifest, WeightKind::Trained);
    return start;
}

void expectWritable(const Config& config, const RunFolder& folder) {
    // A folder that is named after its config takes whatever name that has.
    const bool hasConfigsName = folder.root().filename().string().starts_with(config.name());
    expectWellNamedFolder(hasConfigsName ? folder.root().parent_path() : folder.root());
    fs::path nearest = folder.root();
    for (std::error_code unreadable; !fs::exists(nearest, unreadable);) nearest = nearest.parent_path();
    if (fs::is_directory(nearest) && ::access(nearest.c_str(), W_OK | X_OK) == 0) return;
    const std::string reason =
        fmt::format("cannot write the run folder {}: {} is {}", folder.root().string(), nearest.string(),
                    fs::is_directory(nearest) ? "read-only" : "a file");
    if (folder.root().parent_path() == newRunFolder(config).root().parent_path())
        config.reject("output.path", reason);
    throw BadInput("{}", reason);
}

void prepareRunFolder(const Config& config, const RunFolder& folder) {
    if (folder.containsRun()) {
        removePartialFiles(folder.ioPath());
    } else {
        writeAtomically(folder.config(), config.toYaml());
    }
    for (const fs::path& part : {folder.requests(), folder.samples(), folder.checkpoints()}) {
        fs::create_directories(part);
        removePartialFiles(part);
    }
    for (const RequestFile& stale : pendingRequests(folder)) stale.remove();
}

}  // namespace reelsmith
