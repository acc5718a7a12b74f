#include <ATen/Parallel.h>

#include "trainer/base/text/strings.h"
#include "trainer/cli/commands/commands.h"
#include "trainer/cli/console.h"
#include "trainer/cli/devices/engine_claim.h"
#include "trainer/cli/devices/gpu_setup.h"
#include "trainer/cli/devices/memory_planning.h"
#include "trainer/cli/process/signals.h"
#include "trainer/cli/process/supervisor.h"
#include "trainer/distributed/thread_ranks.h"
#include "trainer/engine/device/launch_options.h"
#include "trainer/jobs/host/launch.h"
#include "trainer/jobs/scripts/job_script.h"
#include "trainer/recipes/registry.h"

namespace reelsmith {
namespace {

/// What the ranks of this process have in common.
struct TrainInvocation {
    const Arguments& arguments;
    const Config& config;
    Console& console;
    EngineClaim& claim;
    bool isProcessRank;  ///< this process is one rank of several, as under torchrun
    bool hasLauncher;
    std::optional<MemoryPlan> memoryPlan;  ///< if it was made before the ranks began, as threads
};

ExitCode trainOnRank(const TrainInvocation& run, DistributedContext& dist) {
    // One rank of each machine goes first, so that the others find downloads and scans in the cache.
    std::optional<Job> job;
    for (const bool first : {true, false}) {
        dist.runOnAllRanksWithoutTimeout([&] {
            if (first == (dist.nodeLeaderRank() == dist.world().rank))
                job.emplace(run.config, makeRecipe, dist.log(), dist.world());
        });
    }
    job.value().memoryPlan = run.memoryPlan ? *run.memoryPlan : planMemory(job.value(), dist);
    RunFolder folder(dist.worldGroup().broadcast(chooseRunFolder(run.arguments, run.config).root().string()));
    if (const Device device = job.value().compute.device; run.isProcessRank && device.is_cuda()) {
        run.claim.setRun(folder.root(), static_cast<size_t>(device.index()));
    } else if (run.isProcessRank || dist.isMainRank()) {
        run.claim.setRun(folder.root(), std::nullopt);
    }
    stopOnSignals();
    const ExitCode exit = train(job.value(), folder, dist,
                                {.onProgress = [&](const Progress& progress) { run.console.show(progress); },
                                 .interrupted = wasSignalled,
                                 .onEnd = [&](const RunFolder& now) { folder = now; },
                                 .hasLauncher = run.hasLauncher});
    if (exit == ExitCode::Unfinished) {
        if (wasSignalled()) dist.log().info(std::string(stoppedBySignalMessage));
        dist.log().info(fmt::format("To continue: reelsmith train {} --run-dir {}",
                                    shellQuote(folder.config().string()),
                                    shellQuote(folder.root().string())));
    }
    return exit;
}

/// Logs a failure that all ranks share, and ends all of them on any other.
ExitCode runRank(const TrainInvocation& run, DistributedContext& dist) {
    const auto refuse = [&](ExitCode exit, const std::exception& error) {
        for (const std::string& line : split(error.what(), '\n')) dist.log().write(Log::Level::Error, line);
        return exit;
    };
    try {
        return trainOnRank(run, dist);
    } catch (const BadInput& error) {
        return refuse(ExitCode::BadInput, error);
    } catch (const CollectiveFailure& error) {
        return refuse(ExitCode::Failed, error);
    } catch (const std::exception& error) {
        if (dist.isSingleRank()) throw;
        dist.abortAllRanks(messageOf(error));
    }
}

ExitCode runProcessRank(const TrainInvocation& run, const LaunchInfo& launch,
                        const DistributedContext::Options& options) {
    DistributedContext dist(launch, options, run.console.log());
    const ExitCode exit = runRank(run, dist);
    dist.shutdown();
    return exit;
}

ExitCode runThreadRanks(TrainInvocation run, int ranks, Seconds timeout) {
    run.memoryPlan = planMemoryForThreads(run.config, ranks, run.console.log());
    at::set_num_threads(std::max(at::get_num_threads() / ranks, 1));
    ExitCode exit = ExitCode::Failed;
    spawnThreadRanks(ranks, timeout, run.console.log(), [&](DistributedContext& dist) {
        const ExitCode own = runRank(run, dist);
        if (dist.isMainRank()) exit = own;
    });
    return exit;
}

}  // namespace

ExitCode trainCommand(const Arguments& arguments) {
    exitOnSignals();
    const bool isSupervised = attachToSupervisor();
    const Config config = readConfig(arguments);
    prepareGpus(config);
    Console console;
    const std::optional<LaunchInfo> launch = detectLaunch();
    Log silent;  // or ranks would warn about each other's claims
    EngineClaim claim(config,
                      arguments.runFolder.empty() ? fs::path() : RunFolder(arguments.runFolder).root(),
                      launch ? silent : console.log());
    const LaunchOptions options = LaunchOptions::from(config);
    const TrainInvocation run{arguments,
                              config,
                              console,
                              claim,
                              launch.has_value(),
                              (launch && !isSupervised) || environmentVariable("SLURM_JOB_ID")};
    if (launch) {
        initDistributed(launch->isSingleNode);
        return runProcessRank(run, *launch, {.timeout = options.timeout, .sharesConsole = isSupervised});
    }
    const std::vector<Device> devices = listDevices(config);
    if (devices.size() == 1) return runProcessRank(run, {}, {});

    initDistributed(/*isSingleNode=*/true);
    const auto ranks = static_cast<int>(devices.size());
    if (options.usesThreads(devices.front())) return runThreadRanks(run, ranks, options.timeout);
    return superviseRanks(arguments, config, ranks);
}

}  // namespace reelsmith
