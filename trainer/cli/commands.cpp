#include "trainer/cli/commands.h"

#include <fmt/ranges.h>

#include <csignal>

#include "trainer/cli/console.h"
#include "trainer/config/loader.h"
#include "trainer/config/yaml_text.h"
#include "trainer/engine/learner.h"
#include "trainer/engine/preview_writer.h"
#include "trainer/engine/run_setup.h"
#include "trainer/jobs/job_script.h"
#include "trainer/jobs/launch.h"
#include "trainer/recipes/catalog/catalog.h"
#include "trainer/recipes/registry.h"

namespace reelsmith {
namespace {

std::atomic<bool> interrupted = false;

/// Turns the signals that ask a job to end into a stop request. A second Ctrl+C ends the process at once.
void stopOnSignals() {
    for (const int number : {SIGINT, SIGTERM, SIGUSR1}) {
        struct sigaction action{};
        action.sa_handler = [](int) { interrupted = true; };
        action.sa_flags = static_cast<int>(SA_RESTART | (number == SIGINT ? SA_RESETHAND : 0));
        sigaction(number, &action, nullptr);
    }
    std::signal(SIGPIPE, SIG_IGN);  // a closed `| tee` must not end training
}

Config readConfig(const Arguments& arguments) {
    return loadConfig(recipeCatalog(), arguments.source, arguments.overrides);
}

RunFolder chooseRunFolder(const Arguments& arguments, const Config& config) {
    return arguments.runFolder.empty() ? newRunFolder(config) : RunFolder(arguments.runFolder);
}

/// Nothing if `source` is a config, whose own weights are then sampled.
std::optional<fs::path> chooseCheckpoint(const Arguments& arguments) {
    if (!fs::is_directory(arguments.source)) {
        if (arguments.step) throw BadInput("--step needs a run folder, and {} is not one", arguments.source);
        return std::nullopt;
    }
    const RunFolder run(arguments.source);
    run.expectRun();
    const auto steps = run.checkpointSteps();
    if (steps.empty()) throw BadInput("the run in {} has no checkpoint yet", run.root().string());
    const int64_t step = arguments.step.value_or(steps.back());
    if (!std::ranges::binary_search(steps, step)) {
        throw BadInput("there is no checkpoint at step {}; the run has {}", step, fmt::join(steps, ", "));
    }
    return run.checkpoint(step);
}

}  // namespace

Exit trainCommand(const Arguments& arguments) {
    Console console;
    const Job job(readConfig(arguments), makeRecipe, console.log());
    const RunFolder folder = chooseRunFolder(arguments, job.config);
    stopOnSignals();
    const Exit exit = train(job, folder, console.log(),
                            {.onProgress = [&](const Progress& progress) { console.show(progress); },
                             .interrupted = [] { return interrupted.load(); }});
    if (exit == Exit::Unfinished) {
        console.log().info(fmt::format("To continue: reelsmith train {} --run-dir {}",
                                       shellWord(folder.config().string()),
                                       shellWord(folder.root().string())));
    }
    return exit;
}

Exit checkCommand(const Arguments& arguments) {
    CheckReport report;
    Log log([&](Log::Level, const std::string& message) {
        report.warnings.push_back(message);
        if (!arguments.json) fmt::print(stderr, "warning: {}\n", message);
    });
    try {
        const Job job(readConfig(arguments), makeRecipe, log);
        report.facts = job.describe();
        const RunFolder folder = chooseRunFolder(arguments, job.config);
        expectWritable(job.config, folder);
        for (const auto& change : findStartingPoint(job, folder).changes) log.warn(change);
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

Exit sampleCommand(const Arguments& arguments) {
    const std::optional<fs::path> checkpoint = chooseCheckpoint(arguments);
    Arguments settings = arguments;
    if (checkpoint) settings.source = RunFolder(arguments.source).config();
    if (!arguments.prompts.empty())
        settings.overrides.push_back("preview.prompts=" + flowList(arguments.prompts));
    const Config config = readConfig(settings);

    const fs::path folder =
        arguments.output.empty() ? freshPath("samples", "sample") : fs::path(arguments.output);
    if (fs::exists(folder) && (!fs::is_directory(folder) || !fs::is_empty(folder))) {
        throw BadInput("{} is in use; name a new or empty folder", folder.string());
    }
    const Compute compute = Compute::choose(config);
    const auto recipe = makeRecipe(config);
    if (checkpoint) bindCheckpoint(*recipe, *checkpoint);
    fs::create_directories(folder);
    loadNetworks(*recipe, config, compute.device);
    for (const auto& entry : writePreviews(*recipe, config, compute, folder))
        fmt::print("{}\n", entry.video.string());
    return Exit::Done;
}

Exit controlCommand(const Arguments& arguments) {
    requestAndWait(RunFolder(arguments.source), arguments.request);
    return Exit::Done;
}

Exit jobCommand(const Arguments& arguments) {
    const Config config = readConfig(arguments);
    for (const Problem& missing : config.missingPaths()) {  // it may exist where the script will run
        fmt::print(stderr, "warning: {}\n", missing.text());
    }
    fmt::print("{}", shellScript(config, chooseRunFolder(arguments, config), enginePath()));
    return Exit::Done;
}

}  // namespace reelsmith
