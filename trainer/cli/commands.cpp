#include "trainer/cli/commands.h"

#include "trainer/cli/console.h"
#include "trainer/cli/signals.h"
#include "trainer/config/loader.h"
#include "trainer/engine/run_setup.h"
#include "trainer/jobs/job_script.h"
#include "trainer/jobs/launch.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/registry.h"

namespace reelsmith {
namespace {

Config readConfig(const Arguments& arguments) {
    return loadConfig(recipeCatalog(), arguments.source, arguments.overrides);
}

RunFolder chooseRunFolder(const Arguments& arguments, const Config& config) {
    return arguments.runFolder.empty() ? newRunFolder(config) : RunFolder(arguments.runFolder);
}

}  // namespace

Exit trainCommand(const Arguments& arguments) {
    exitOnSignals();
    Console console;
    const Job job(readConfig(arguments), makeRecipe, console.log());
    const RunFolder folder = chooseRunFolder(arguments, job.config);
    stopOnSignals();
    const Exit exit = train(job, folder, console.log(),
                            {.onProgress = [&](const Progress& progress) { console.show(progress); },
                             .interrupted = wasSignalled});
    if (exit == Exit::Unfinished) {
        console.log().info(fmt::format("To continue: reelsmith train {} --run-dir {}",
                                       shellWord(folder.config().string()),
                                       shellWord(folder.root().string())));
    }
    return exit;
}

Exit checkCommand(const Arguments& arguments) {
    CheckReport report;
    Log log([&](Log::Level level, const std::string& message) {
        if (level == Log::Level::Warning) report.warnings.push_back(message);
        if (!arguments.json || level != Log::Level::Warning)
            fmt::print(stderr, "{}{}\n", Log::prefix(level), message);
    });
    try {
        const Job job(readConfig(arguments), makeRecipe, log);
        report.facts = job.describe();
        const RunFolder folder = chooseRunFolder(arguments, job.config);
        expectWritable(job.config, folder);
        const StartingPoint start = findStartingPoint(job, folder);
        for (const auto& warning : start.warnings) log.warn(warning);
        for (const auto& change : start.changes) log.warn(change);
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
        fmt::print("Ready to train.\n");
    }
    return report.problems.empty() ? Exit::Done : Exit::BadInput;
}

Exit controlCommand(const Arguments& arguments) {
    requestAndWait(RunFolder(arguments.source), arguments.request);
    return Exit::Done;
}

}  // namespace reelsmith
