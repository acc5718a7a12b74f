#include "trainer/engine/training.h"

#include "trainer/engine/loop.h"
#include "trainer/engine/run_setup.h"
#include "trainer/run/liveness.h"

namespace reelsmith {

Exit train(const Job& job, const RunFolder& folder, Log& log, const TrainingHooks& hooks) {
    expectWritable(job.config, folder);
    folder.expectRunOrFree();
    fs::create_directories(folder.root());
    const RunLock lock(folder);
    const StartingPoint start = findStartingPoint(job, folder);
    const std::optional<Manifest>& saved = start.checkpoint.manifest;

    prepareRunFolder(start.config, folder);
    log.appendTo(folder.log());
    Reporter reporter(job, folder, start.step(), log, hooks.onProgress);
    try {
        log.info(
            saved ? fmt::format("Continuing the run in {} from step {}", folder.root().string(), saved->step)
                  : "Starting a run in " + folder.root().string());
        reporter.whenThereIsSpace([&] { writeAtomically(folder.config(), start.config.toYaml()); });
        for (const auto& warning : start.warnings) log.warn(warning);
        // Only now that the status no longer claims their steps, or a crash here would look like a lost
        // checkpoint.
        for (const auto& damaged : start.checkpoint.damaged)
            log.info("The damaged checkpoint is kept as checkpoints/" +
                     setAside(folder, damaged.first, "damaged").filename().string());
        for (const auto& change : start.changes) log.info(change);
        for (const auto& [name, value] : job.describe()) log.info(fmt::format("{}: {}", name, value));
        log.info(fmt::format("Seed: {}", start.config.integer("seed")));

        loadNetworks(*job.recipe, Seed(start.config.integer("seed")), job.compute.device);
        Learner learner(*job.recipe, job.config, job.compute, job.plan, log);
        if (saved) learner.restore(folder.checkpoint(saved->step), *saved);
        const Manifest inputs = start.inputs ? *start.inputs : describeInputs(job);
        return Loop({job, start.config, inputs, folder, learner, reporter, log, hooks.interrupted}).run();
    } catch (const std::exception& error) {
        const bool described = dynamic_cast<const StepAbandoned*>(&error) != nullptr;
        const std::string message =
            described ? error.what() : describeFailure(error, job.config, Activity::Training);
        log.write(Log::Level::Error, message);
        reporter.announce(RunState::Failed, message);
        return Exit::Failed;
    }
}

}  // namespace reelsmith
