#include "trainer/engine/run_training.h"

#include <c10/util/ScopeExit.h>

#include "trainer/engine/setup/model_loading.h"
#include "trainer/engine/setup/parallelize.h"
#include "trainer/engine/setup/run_inputs.h"
#include "trainer/engine/setup/starting_point.h"
#include "trainer/engine/trainer.h"
#include "trainer/ops/cuda/self_check.h"
#include "trainer/run/settings/history.h"

namespace reelsmith {
namespace {

/// Bad input that shows only once the weights are read, which is after the run folder has been made.
class RefusedAtStart : public CollectiveFailure {
public:
    using CollectiveFailure::CollectiveFailure;
};

/// Ranks that differ in any of these would silently diverge, or deadlock.
void expectSameJob(const Job& job, DistributedContext& dist) {
    if (dist.isSingleRank()) return;
    const auto noTimeout = dist.suspendTimeout();
    const bool perNode = job.dataOptions.perNode;
    const Config common = perNode ? job.config.with("data.path", "").with("data.root", "") : job.config;
    dist.expectSameOnAllRanks("settings", common.with("devices", TextList()).toYaml());
    dist.expectSameOnAllRanks(
        "kind of device or precision",
        fmt::format("{} {}", job.compute.device.is_cpu(), c10::toString(job.compute.precision)));
    if (!perNode) dist.expectSameOnAllRanks("clips", job.data.trainingDigest() + job.data.validationDigest());
    if (dist.world().localSize == dist.world().size) return;
    std::string weights;
    if (dist.nodeLeaderRank() == dist.world().rank) {
        for (const ModelDescription::Part& part : job.model.parts) weights += dumpJson(part.fields);
        for (const Network& network : job.recipe->networks()) weights += digest(*network.parameters);
    }
    dist.expectSameOnAllRanks("model files", weights);
}

/// Rank 0 takes the lock and decides; the others follow it. `folder` is held from then on, by each rank that
/// has anything to do with it.
StartingPoint agreeOnStart(const Job& job, RunFolder& folder, DistributedContext& dist,
                           std::optional<RunLock>& lock) {
    const RunFolder named = folder;
    StartingPoint start{.config = job.config.with("seed", int64_t{0})};
    dist.runOnAllRanksWithoutTimeout([&] {
        if (!dist.isMainRank()) return;
        expectWritable(job.config, named);
        named.expectRunOrEmpty();
        fs::create_directories(named.root());
        folder = named.opened();
        lock.emplace(folder);
        start = findStartingPoint(job, named);
    });
    const int64_t seed = dist.worldGroup().broadcast(start.config.integer("seed"));
    const int64_t step = dist.worldGroup().broadcast(start.checkpoint.manifest ? start.step() : -1);
    dist.runOnAllRanksWithoutTimeout([&] {
        if (dist.isMainRank()) return;
        start = followStartingPoint(job, named, seed, step);
        if (start.checkpoint.manifest) folder = named.opened();
    });
    dist.runOnAllRanksWithoutTimeout([&] {
        if (std::error_code gone; dist.isMainRank() && !fs::equivalent(named.root(), folder.ioPath(), gone))
            throw BadInput("{} was moved or replaced while the run was starting", named.root().string());
    });
    return start;
}

/// Returns the run's id.
std::string recordSettings(const Job& job, const RunFolder& folder, const StartingPoint& start,
                           Reporter& reporter) {
    History history = History::read(folder, start.config.schema());
    history.continueFrom(start.step(), start.config, job.data.trainingDigest());
    reporter.retryOnDiskFull([&] {
        history.write(folder);
        writeAtomically(folder.config(), start.config.toYaml());
    });
    return history.runId;
}

void logStart(const Job& job, const RunFolder& folder, const StartingPoint& start, Log& log) {
    log.info(start.checkpoint.manifest
                 ? fmt::format("Continuing the run in {} from step {}", folder.root().string(), start.step())
                 : "Starting a run in " + folder.root().string());
    for (const auto& warning : start.warnings) log.warn(warning);
    // After the status has been rewound, or a crash here would look like a lost checkpoint.
    for (const auto& damaged : start.checkpoint.damaged)
        log.info("The damaged checkpoint is kept as checkpoints/" +
                 quarantineCheckpoint(folder, damaged.first, "damaged").filename().string());
    for (const auto& change : start.changes) log.info(change);
    for (const auto& [name, value] : job.describe()) log.info(fmt::format("{}: {}", name, value));
    if (MemoryPlan::isAutomatic(job.config)) log.info("Memory plan: " + job.memoryPlan.describe());
    log.info(fmt::format("Seed: {}", start.config.integer("seed")));
}

ExitCode runTrainer(const Job& job, const RunFolder& folder, const StartingPoint& start,
                    ParallelStrategy& strategy, RunWriter* writer, const TrainingHooks& hooks) {
    DistributedContext& dist = strategy.dist();
    Manifest inputs;
    std::optional<Trainer> trainer;
    const auto prepare = [&] {
        if (writer != nullptr) {
            const std::string runId = recordSettings(job, folder, start, writer->reporter);
            logStart(job, folder, start, dist.log());
            pinSourceCheckpoints(job.config, dist.log());
            inputs = inputManifest(job, start.checkpoint.manifest);
            inputs.runId = runId;
        }
        if (job.compute.device.is_cuda()) ops::cuda::enableFusedKernels(job.compute.device, dist.log());
        parallelizeNetworks(*job.recipe, job.config, strategy);
        loadNetworksLazily(*job.recipe, Seed(start.config.integer("seed")), job.compute.device);
        trainer.emplace(RunContext{job, start.config, inputs, folder, start.checkpoint.manifest, strategy,
                                   writer, hooks.interrupted});
    };
    try {
        dist.runOnAllRanksWithoutTimeout(prepare);
    } catch (const BadInput& error) {
        throw RefusedAtStart(error.what());
    }
    dist.relayWarnings();
    return trainer.value().run();
}

}  // namespace

ExitCode train(const Job& job, RunFolder folder, DistributedContext& dist, const TrainingHooks& hooks) {
    expectSameJob(job, dist);
    ParallelStrategy strategy = makeStrategy(dist, job.plannedConfig(), job.compute);
    std::optional<RunLock> lock;
    const StartingPoint start = agreeOnStart(job, folder, dist, lock);

    std::unique_ptr<RunWriter> writer;
    const auto cleanup = c10::make_scope_exit([&] {
        dist.onFault({});
        hooks.onEnd(RunFolder(folder.currentPath()));
    });
    dist.runOnAllRanksWithoutTimeout([&] {
        if (!dist.isMainRank()) return;
        prepareRunFolder(start.config, folder);
        dist.log().appendTo(folder.log());
        writer = std::make_unique<RunWriter>(job, folder, lock.value(), start.step(), dist.log(),
                                             hooks.onProgress);
        if (hooks.hasLauncher) writer->reporter.setHasLauncher();
        dist.onFault([&](const std::string& fault) {
            writer->reporter.reportFault(fault);
            writer->saver.waitForWrite(faultHandlerTimeout);
        });
    });
    try {
        return runTrainer(job, folder, start, strategy, writer.get(), hooks);
    } catch (const std::exception& error) {
        const bool described = dynamic_cast<const StepAborted*>(&error) != nullptr;
        const std::string lost = lock ? lock->lostReason() : "";  // the cause of whatever failed then
        const std::string message =
            !lost.empty()
                ? lost
                : folder.withUserPaths(described
                                           ? error.what()
                                           : describeFailure(error, job.plannedConfig(), Activity::Training));
        if (!dist.isSingleRank() && dynamic_cast<const CollectiveFailure*>(&error) == nullptr)
            dist.abortAllRanks(message);
        dist.log().write(Log::Level::Error, message);
        if (writer && lost.empty()) writer->reporter.setState(RunState::Failed, message);
        return dynamic_cast<const RefusedAtStart*>(&error) != nullptr ? ExitCode::BadInput : ExitCode::Failed;
    }
}

}  // namespace reelsmith
