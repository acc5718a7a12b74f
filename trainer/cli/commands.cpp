#include "trainer/cli/commands.h"

#include "trainer/base/strings.h"
#include "trainer/cli/assumed_gpus.h"
#include "trainer/cli/device_room.h"
#include "trainer/cli/gpu_setup.h"
#include "trainer/config/check_report.h"
#include "trainer/config/loader.h"
#include "trainer/engine/run_setup.h"
#include "trainer/estimate/estimate.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/registry.h"

namespace reelsmith {
namespace {

Job localJob(const Config& config, Log& log) {
    prepareGpus(config);
    const auto ranks = static_cast<int>(listDevices(config).size());
    return {config, makeRecipe, log, {.size = ranks, .localSize = ranks}};
}

}  // namespace

Config readConfig(const Arguments& arguments) {
    return loadConfig(recipeCatalog(), arguments.source, arguments.overrides);
}

RunFolder chooseRunFolder(const Arguments& arguments, const Config& config) {
    return arguments.runFolder.empty() ? newRunFolder(config) : RunFolder(arguments.runFolder);
}

Exit checkCommand(const Arguments& arguments) {
    CheckReport report;
    bool isFinished = false;
    Log log([&](Log::Level level, const std::string& message) {
        if (level == Log::Level::Warning) report.warnings.push_back(message);
        if (!arguments.json || level != Log::Level::Warning)
            fmt::print(stderr, "{}{}\n", Log::prefix(level), message);
    });
    try {
        const auto cards = arguments.gpu ? std::optional(AssumedGpus::parse(*arguments.gpu)) : std::nullopt;
        const Job job =
            cards ? cards->jobFor(readConfig(arguments), log) : localJob(readConfig(arguments), log);
        report.facts = job.describe();
        const RunFolder folder = chooseRunFolder(arguments, job.config);
        if (!cards) expectWritable(job.config, folder);
        const StartingPoint start = findStartingPoint(job, folder);
        for (const auto& warning : start.warnings) log.warn(warning);
        for (const auto& change : start.changes) log.warn(change);
        isFinished = start.step() >= job.plan.totalSteps();
        if (isFinished) {
            log.warn(fmt::format("the run in {} has finished, at step {}; raise train.steps to go on",
                                 folder.root().string(), start.step()));
        } else if (start.step() > 0) {
            report.facts.emplace(
                report.facts.begin(), "Continues",
                fmt::format("{}, from step {}", folder.root().filename().string(), withCommas(start.step())));
        }
        if (!arguments.quick && !isFinished)
            addEstimate(
                report,
                {job, makeRecipe, folder, start.step(), cards ? cards->room() : findRoom(job.config, log)},
                log);
    } catch (const ConfigError& error) {
        if (!arguments.json) throw;
        report.problems = error.problems();
    } catch (const BadInput& error) {
        if (!arguments.json) throw;
        report.problems = {{.message = error.what()}};
    }
    if (arguments.json) {
        fmt::print("{}\n", report.toJson());
    } else {
        for (const auto& [name, value] : report.facts) fmt::print("{:<12}{}\n", name, value);
        for (const std::string& line : report.advice) fmt::print("{}\n", line);
        if (report.advice.empty())
            fmt::print("{}\n", isFinished ? "Nothing is left to train." : "Ready to train.");
    }
    return report.problems.empty() ? Exit::Done : Exit::BadInput;
}

Exit controlCommand(const Arguments& arguments) {
    requestAndWait(RunFolder(arguments.source), arguments.request);
    return Exit::Done;
}

}  // namespace reelsmith
