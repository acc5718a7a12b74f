#include <ATen/Parallel.h>

#include <future>

#include "trainer/base/strings.h"
#include "trainer/cli/commands.h"
#include "trainer/cli/console.h"
#include "trainer/cli/engine_claim.h"
#include "trainer/cli/gpu_setup.h"
#include "trainer/cli/signals.h"
#include "trainer/cli/supervisor.h"
#include "trainer/engine/memory.h"
#include "trainer/jobs/job_script.h"
#include "trainer/jobs/launch.h"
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

Exit trainInTeam(const Order& order, Team& team) {
    // One rank of each machine goes first, so that the others find downloads and scans in the cache.
    std::optional<Job> job;
    for (const bool first : {true, false}) {
        team.patiently([&] {
            if (first == (team.machine() == team.placement().rank))
                job.emplace(order.config, makeRecipe, team.log(), team.placement());
        });
    }
    RunFolder folder(team.all().broadcast(chooseRunFolder(order.arguments, order.config).root().string()));
    if (const Device device = job.value().compute.device; order.isOneRank && device.is_cuda()) {
        order.claim.settle(folder.root(), static_cast<size_t>(device.index()));
    } else if (order.isOneRank || team.leads()) {
        order.claim.settle(folder.root(), std::nullopt);
    }
    stopOnSignals();
    const Exit exit = train(job.value(), folder, team,
                            {.onProgress = [&](const Progress& progress) { order.console.show(progress); },
                             .interrupted = wasSignalled,
                             .onEnd = [&](const RunFolder& now) { folder = now; },
                             .hasLauncher = order.hasLauncher});
    if (exit == Exit::Unfinished) {
        if (wasSignalled()) team.log().info(std::string(signalledNote));
        team.log().info(fmt::format("To continue: reelsmith train {} --run-dir {}",
                                    shellWord(folder.config().string()), shellWord(folder.root().string())));
    }
    return exit;
}

Exit runRank(const Order& order, const Launch& launch, Team::Options options) {
    options.timeout = Seconds(order.config.real("parallel.timeout_seconds"));
    Team team(launch, options, order.console.log());
    const auto refuse = [&](Exit exit, const std::exception& error) {
        for (const std::string& line : split(error.what(), '\n')) team.log().write(Log::Level::Error, line);
        return exit;
    };
    Exit exit = Exit::Failed;
    try {
        exit = trainInTeam(order, team);
    } catch (const BadInput& error) {
        exit = refuse(Exit::BadInput, error);
    } catch (const SharedFailure& error) {
        exit = refuse(Exit::Failed, error);
    } catch (const std::exception& error) {
        if (team.isAlone()) throw;
        team.abandon(messageOf(error));
    }
    team.leave();
    return exit;
}

Exit runThreads(const Order& order, int ranks) {
    const Store store = Store::inMemory();
    const int threads = std::max(at::get_num_threads() / ranks, 1);
    at::set_num_threads(threads);
    std::vector<std::future<Exit>> ends;
    ends.reserve(ranks);
    for (int rank = 0; rank < ranks; ++rank) {
        try {
            ends.push_back(std::async(std::launch::async, [&, rank] {
                at::init_num_threads();
                return runRank(order, {.rank = rank, .size = ranks, .isOneMachine = true},
                               {.store = store, .sharesConsole = true});
            }));
        } catch (const std::system_error& error) {  // those that have started would wait for it
            teamKeys(store, "").setIfAbsent(faultKey,
                                            fmt::format("cannot start rank {}: {}", rank, error.what()));
            throw;
        }
    }
    return ends.front().get();
}

}  // namespace

Exit trainCommand(const Arguments& arguments) {
    exitOnSignals();
    const bool isSupervised = tieToSupervisor();
    const Config config = readConfig(arguments);
    prepareGpus(config);
    Console console;
    const std::optional<Launch> launch = findLaunch();
    Log unheard;  // ranks would take each other for rivals
    EngineClaim claim(config,
                      arguments.runFolder.empty() ? fs::path() : RunFolder(arguments.runFolder).root(),
                      launch ? unheard : console.log());
    const Order order{arguments,
                      config,
                      console,
                      claim,
                      launch.has_value(),
                      (launch && !isSupervised) || processEnvironment("SLURM_JOB_ID")};
    if (launch) {
        prepareForRanks(launch->isOneMachine);
        return runRank(order, *launch, {.sharesConsole = isSupervised});
    }
    const std::vector<Device> devices = listDevices(config);
    if (devices.size() == 1) return runRank(order, {}, {});

    prepareForRanks(/*isOneMachine=*/true);
    const auto ranks = static_cast<int>(devices.size());
    const std::string& kind = config.text("parallel.ranks");
    if (kind == "threads" || (kind == "auto" && devices.front().is_cpu())) return runThreads(order, ranks);
    return superviseRanks(arguments, config, ranks);
}

}  // namespace reelsmith
