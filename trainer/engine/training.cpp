#include "trainer/engine/training.h"

#include <c10/util/ScopeExit.h>

#include "trainer/engine/host_allocator.h"
#include "trainer/engine/loop.h"
#include "trainer/engine/placing.h"
#include "trainer/engine/run_inputs.h"
#include "trainer/engine/run_setup.h"
#include "trainer/run/history.h"

namespace reelsmith {
namespace {

/// Ranks that differ in any of these would train on without a sign, or wait for each other for ever.
void expectOneJob(const Job& job, Team& team) {
    if (team.isAlone()) return;
    const auto excused = team.excuse();
    const bool perMachine = hasClipsPerMachine(job.config);
    const Config common = perMachine ? job.config.with("data.path", "").with("data.root", "") : job.config;
    team.expectSame("settings", common.with("devices", TextList()).toYaml());
    team.expectSame("kind of device or precision",
                    fmt::format("{} {}", job.compute.device.is_cpu(), c10::toString(job.compute.precision)));
    if (!perMachine) team.expectSame("clips", job.data.training().digest() + job.data.validation().digest());
    if (team.placement().localSize == team.placement().size) return;
    std::string weights;
    if (team.machine() == team.placement().rank) {
        for (const ModelDescription::Part& part : job.model.parts) weights += dumpJson(part.fields);
        for (const Network& network : job.recipe->networks()) weights += digest(*network.parameters);
    }
    team.expectSame("model files", weights);
}

/// Rank 0 takes the lock and decides; the others follow it. `folder` is held from then on, by each rank that
/// has anything to do with it.
StartingPoint agreeOnStart(const Job& job, RunFolder& folder, Team& team, std::optional<RunLock>& lock) {
    const RunFolder named = folder;
    StartingPoint start{.config = job.config.with("seed", int64_t{0})};
    team.patiently([&] {
        if (!team.leads()) return;
        expectWritable(job.config, named);
        named.expectRunOrFree();
        fs::create_directories(named.root());
        folder = named.held();
        lock.emplace(folder);
        start = findStartingPoint(job, named);
    });
    const int64_t seed = team.all().broadcast(start.config.integer("seed"));
    const int64_t step = team.all().broadcast(start.checkpoint.manifest ? start.step() : -1);
    team.patiently([&] {
        if (team.leads()) return;
        start = followStartingPoint(job, named, seed, step);
        if (start.checkpoint.manifest) folder = named.held();
    });
    team.patiently([&] {
        if (std::error_code gone; team.leads() && !fs::equivalent(named.root(), folder.place(), gone))
            throw BadInput("{} was moved or replaced while the run was starting", named.root().string());
    });
    return start;
}

/// Returns the run's id.
std::string recordSettings(const Job& job, const RunFolder& folder, const StartingPoint& start,
                           Reporter& reporter) {
    History history = History::read(folder, start.config.schema());
    history.continueFrom(start.step(), start.config, job.data.training().digest());
    reporter.whenThereIsSpace([&] {
        history.write(folder);
        writeAtomically(folder.config(), start.config.toYaml());
    });
    return history.runId;
}

void introduce(const Job& job, const RunFolder& folder, const StartingPoint& start, Log& log) {
    log.info(start.checkpoint.manifest
                 ? fmt::format("Continuing the run in {} from step {}", folder.root().string(), start.step())
                 : "Starting a run in " + folder.root().string());
    for (const auto& warning : start.warnings) log.warn(warning);
    // Only now that the status no longer claims their steps, or a crash here would look like a lost
    // checkpoint.
    for (const auto& damaged : start.checkpoint.damaged)
        log.info("The damaged checkpoint is kept as checkpoints/" +
                 setAside(folder, damaged.first, "damaged").filename().string());
    for (const auto& change : start.changes) log.info(change);
    for (const auto& [name, value] : job.describe()) log.info(fmt::format("{}: {}", name, value));
    log.info(fmt::format("Seed: {}", start.config.integer("seed")));
}

Exit runLoop(const Job& job, const RunFolder& folder, const StartingPoint& start, Strategy& strategy,
             Recorder* recorder, const TrainingHooks& hooks) {
    Team& team = strategy.team();
    Manifest inputs;
    std::optional<Loop> loop;
    team.patiently([&] {
        if (recorder != nullptr) {
            const std::string runId = recordSettings(job, folder, start, recorder->reporter);
            introduce(job, folder, start, team.log());
            keepSourceCheckpoints(job.config, team.log());
            inputs = describeInputs(job, start.checkpoint.manifest);
            inputs.runId = runId;
        }
        placeNetworks(*job.recipe, job.config, strategy);
        loadNetworksLater(*job.recipe, Seed(start.config.integer("seed")), job.compute.device);
        loop.emplace(Loop::Parts{job, start.config, inputs, folder, start.checkpoint.manifest, strategy,
                                 recorder, hooks.interrupted});
    });
    team.relayWarnings();
    return loop.value().run();
}

}  // namespace

Exit train(const Job& job, RunFolder folder, Team& team, const TrainingHooks& hooks) {
    expectOneJob(job, team);
    Strategy strategy(team, strategyOptions(job.config, job.compute));
    if (returnsFreedTensors(keepingRule(job.config, job.compute), job.compute)) returnFreedTensors();
    std::optional<RunLock> lock;
    const StartingPoint start = agreeOnStart(job, folder, team, lock);

    std::unique_ptr<Recorder> recorder;
    const auto forget = c10::make_scope_exit([&] {
        team.onFault({});
        hooks.onEnd(RunFolder(folder.whereabouts()));
    });
    team.patiently([&] {
        if (!team.leads()) return;
        prepareRunFolder(start.config, folder);
        team.log().appendTo(folder.log());
        recorder =
            std::make_unique<Recorder>(job, folder, lock.value(), start.step(), team.log(), hooks.onProgress);
        if (hooks.hasLauncher) recorder->reporter.noteLauncher();
        team.onFault([&](const std::string& fault) {
            recorder->reporter.announceFault(fault);
            recorder->saver.linger(timeForLastAct);
        });
    });
    try {
        return runLoop(job, folder, start, strategy, recorder.get(), hooks);
    } catch (const std::exception& error) {
        const bool described = dynamic_cast<const StepAbandoned*>(&error) != nullptr;
        const std::string lost = lock ? lock->fault() : "";  // the cause of whatever failed then
        const std::string message =
            !lost.empty()
                ? lost
                : folder.withPlainPaths(described ? error.what()
                                                  : describeFailure(error, job.config, Activity::Training));
        if (!team.isAlone() && dynamic_cast<const SharedFailure*>(&error) == nullptr) team.abandon(message);
        team.log().write(Log::Level::Error, message);
        if (recorder && lost.empty()) recorder->reporter.announce(RunState::Failed, message);
        return Exit::Failed;
    }
}

}  // namespace reelsmith
