#include <ATen/Parallel.h>

#include <future>

#include "trainer/base/text/strings.h"
#include "trainer/cli/commands/commands.h"
#include "trainer/cli/console.h"
#include "trainer/cli/devices/engine_claim.h"
#include "trainer/cli/devices/gpu_setup.h"
#include "trainer/cli/process/signals.h"
#include "trainer/cli/process/supervisor.h"
#include "trainer/engine/device/memory.h"
#include "trainer/jobs/host/launch.h"
#include "trainer/jobs/scripts/job_script.h"
#include "trainer/recipes/registry.h"

namespace reelsmith {
namespace {

/// What the ranks of this process have in common.
struct Order {
    const Arguments& arguments;
    const Config& config;
    Console& console;
    EngineClaim& claim;
    bool isOneRank;  ///< of a group of processes
    bool hasLauncher;
};

ExitCode trainOnRank(const Order& order, DistributedContext& dist) {
    // One rank of each machine goes first, so that the others find downloads and scans in the cache.
    std::optional<Job> job;
    for (const bool first : {true, false}) {
        dist.runOnAllRanksWithoutTimeout([&] {
            if (first == (dist.nodeLeaderRank() == dist.world().rank))
                job.emplace(order.config, makeRecipe, dist.log(), dist.world());
        });
    }
    RunFolder folder(
        dist.worldGroup().broadcast(chooseRunFolder(order.arguments, order.config).root().string()));
    if (const Device device = job.value().compute.device; order.isOneRank && device.is_cuda()) {
        order.claim.settle(folder.root(), static_cast<size_t>(device.index()));
    } else if (order.isOneRank || dist.isMainRank()) {
        order.claim.settle(folder.root(), std::nullopt);
    }
    stopOnSignals();
    const ExitCode exit =
        train(job.value(), folder, dist,
              {.onProgress = [&](const Progress& progress) { order.console.show(progress); },
               .interrupted = wasSignalled,
               .onEnd = [&](const RunFolder& now) { folder = now; },
               .hasLauncher = order.hasLauncher});
    if (exit == ExitCode::Unfinished) {
        if (wasSignalled()) dist.log().info(std::string(stoppedBySignalMessage));
        dist.log().info(fmt::format("To continue: reelsmith train {} --run-dir {}",
                                    shellQuote(folder.config().string()),
                                    shellQuote(folder.root().string())));
    }
    return exit;
}

ExitCode runRank(const Order& order, const LaunchInfo& launch, DistributedContext::Options options) {
    options.timeout = Seconds(order.config.real("parallel.timeout_seconds"));
    DistributedContext dist(launch, options, order.console.log());
    const auto refuse = [&](ExitCode exit, const std::exception& error) {
        for (const std::string& line : split(error.what(), '\n')) dist.log().write(Log::Level::Error, line);
        return exit;
    };
    ExitCode exit = ExitCode::Failed;
    try {
        exit = trainOnRank(order, dist);
    } catch (const BadInput& error) {
        exit = refuse(ExitCode::BadInput, error);
    } catch (const CollectiveFailure& error) {
        exit = refuse(ExitCode::Failed, error);
    } catch (const std::exception& error) {
        if (dist.isSingleRank()) throw;
        dist.abortAllRanks(messageOf(error));
    }
    dist.shutdown();
    return exit;
}

ExitCode runThreads(const Order& order, int ranks) {
    const Store store = Store::inMemory();
    const int threads = std::max(at::get_num_threads() / ranks, 1);
    at::set_num_threads(threads);
    std::vector<std::future<ExitCode>> ends;
    ends.reserve(ranks);
    for (int rank = 0; rank < ranks; ++rank) {
        try {
            ends.push_back(std::async(std::launch::async, [&, rank] {
                at::init_num_threads();
                return runRank(order, {.rank = rank, .size = ranks, .isSingleNode = true},
                               {.store = store, .sharesConsole = true});
            }));
        } catch (const std::system_error& error) {  // those that have started would wait for it
            contextStore(store, "").setIfAbsent(faultKey,
                                                fmt::format("cannot start rank {}: {}", rank, error.what()));
            throw;
        }
    }
    return ends.front().get();
}

}  // namespace

ExitCode trainCommand(const Arguments& arguments) {
    exitOnSignals();
    const bool isSupervised = tieToSupervisor();
    const Config config = readConfig(arguments);
    prepareGpus(config);
    Console console;
    const std::optional<LaunchInfo> launch = detectLaunch();
    Log unheard;  // ranks would take each other for rivals
    EngineClaim claim(config,
                      arguments.runFolder.empty() ? fs::path() : RunFolder(arguments.runFolder).root(),
                      launch ? unheard : console.log());
    const Order order{arguments,
                      config,
                      console,
                      claim,
                      launch.has_value(),
                      (launch && !isSupervised) || environmentVariable("SLURM_JOB_ID")};
    if (launch) {
        initDistributed(launch->isSingleNode);
        return runRank(order, *launch, {.sharesConsole = isSupervised});
    }
    const std::vector<Device> devices = listDevices(config);
    if (devices.size() == 1) return runRank(order, {}, {});

    initDistributed(/*isSingleNode=*/true);
    const auto ranks = static_cast<int>(devices.size());
    const std::string& kind = config.text("parallel.ranks");
    if (kind == "threads" || (kind == "auto" && devices.front().is_cpu())) return runThreads(order, ranks);
    return superviseRanks(arguments, config, ranks);
}

}  // namespace reelsmith
