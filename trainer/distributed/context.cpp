#include "trainer/distributed/context.h"

#include <c10/util/Logging.h>
#include <sys/resource.h>
#include <unistd.h>

#include <future>

#include "trainer/base/json.h"
#include "trainer/base/text/strings.h"

namespace reelsmith {
namespace {

constexpr std::chrono::milliseconds pollInterval{20};

/// In rising order of precedence between ranks.
enum class Outcome : uint8_t { Done, Interrupted, Failed, BadInput };

std::pair<Outcome, std::string> attempt(const std::function<void()>& work) try {
    work();
    return {Outcome::Done, {}};
} catch (const Interrupted&) {
    return {Outcome::Interrupted, {}};
} catch (const BadInput& error) {
    return {Outcome::BadInput, error.what()};
} catch (const std::exception& error) {
    return {Outcome::Failed, messageOf(error)};
}

bool waitUntil(Seconds timeout, const std::function<bool()>& isMet) {
    const auto start = std::chrono::steady_clock::now();
    while (!isMet()) {
        if (std::chrono::steady_clock::now() - start > timeout) return false;
        std::this_thread::sleep_for(pollInterval);
    }
    return true;
}

/// When to log that a wait goes on: after a few seconds, and then at growing intervals.
class ReminderTimer {
public:
    bool isDue() {
        if (std::chrono::steady_clock::now() - start_ < next_) return false;
        next_ *= 3;
        return true;
    }

private:
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    Seconds next_{3};
};

/// The host of the store, as this rank must name it.
std::string storeHost(const LaunchInfo& launch) {
    if (launch.useAgentStore) return launch.host;
    if (launch.isSingleNode) return loopback;
    const auto meansLoopback = [&] {
        try {
            return isLoopback(Route::find(launch.host, launch.port).to);
        } catch (const BadInput&) {
            return false;  // a machine that is still starting may have no name yet, and is waited for
        }
    };
    return launch.rank == 0 || meansLoopback() ? listenAddress(launch.host, launch.port) : launch.host;
}

/// The end of a log line about ranks that have not joined.
std::string whyWaiting(const LaunchInfo& launch, Seconds timeout) {
    const std::string reason = fmt::format(", as {} is {}", launch.sizeVariable, launch.size);
    return "for up to " + formatDuration(timeout.count()) + (launch.sizeVariable.empty() ? "" : reason);
}

}  // namespace

Store contextStore(const Store& store, const std::string& attempt) {
    return store.under("reelsmith" + attempt);
}

void initDistributed(bool isSingleNode) {
    // c10d prints a stack trace for each closed socket, which would bury the one line that names the cause.
    if (!environmentVariable("TORCH_CPP_LOG_LEVEL")) FLAGS_caffe2_log_level = c10::GLOG_FATAL;
    // Or c10d would abort the process, on limits of its own, before the watchdog has named the cause.
    for (const char* name : {"TORCH_NCCL_ASYNC_ERROR_HANDLING", "TORCH_NCCL_ENABLE_MONITORING"})
        ::setenv(name, "0", /*replace=*/1);
    // Nothing reads c10d's flight recorder, and ranks that are threads can crash as they first write to it.
    ::setenv("TORCH_FR_BUFFER_SIZE", "0", /*replace=*/0);
    // Or NCCL would connect each algorithm when it is first used, and need memory on a GPU that is full by
    // then.
    ::setenv("NCCL_RUNTIME_CONNECT", "0", /*replace=*/0);
    if (isSingleNode) ::setenv("NCCL_SOCKET_IFNAME", "lo", /*replace=*/1);
    // Gloo has a socket for each pair of ranks, and aborts when it can have no more.
    rlimit files{};
    ::getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
}

DistributedContext::DistributedContext(const LaunchInfo& launch, const Options& options, Log& console)
    : console_(&console),
      logsToConsole_(launch.rank == 0 || !options.sharesConsole),
      hostsStore_(launch.rank == 0 && !launch.useAgentStore && !options.store),
      world_{.rank = launch.rank, .size = launch.size} {
    if (isSingleRank()) return;
    const std::string host = storeHost(launch);
    store_ = contextStore(options.store ? *options.store : openStore(launch, host, options.timeout),
                          launch.attempt);
    const std::string address = rendezvous(launch, host, options.timeout);
    // Or NCCL would listen on interfaces of its own choosing.
    if (const auto interface = launch.isSingleNode ? std::nullopt : interfaceWith(address))
        ::setenv("NCCL_SOCKET_IFNAME", ("=" + *interface).c_str(), /*replace=*/0);
    const std::string storeName =
        launch.useAgentStore ? fmt::format("the launcher at {}:{}", launch.host, launch.port) : names_[0];
    watchdog_ = std::make_unique<Watchdog>(
        *store_, Watchdog::Options{launch.rank, names_, storeName, options.timeout,
                                   [this](const std::string& fault) { exitWithFault(fault); },
                                   [this](const std::string& message) { console_->info(message); }});
    worldGroup_ = ProcessGroup(*store_, launch.rank, launch.size, address, *watchdog_);
}

Store DistributedContext::openStore(const LaunchInfo& launch, const std::string& host,
                                    Seconds timeout) const {
    if (hostsStore_) return Store::serve(host, launch.port);
    auto store = std::async(std::launch::async, Store::connect, host, launch.port, timeout);
    for (ReminderTimer reminders; store.wait_for(pollInterval) != std::future_status::ready;) {
        if (!logsToConsole_ || !reminders.isDue()) continue;
        console_->info(fmt::format("Rank {} is waiting for {} to answer at {}:{}, {}", launch.rank,
                                   launch.useAgentStore ? "the launcher" : "rank 0", host, launch.port,
                                   whyWaiting(launch, timeout)));
    }
    return store.get();
}

void DistributedContext::waitForRanks(const LaunchInfo& launch, const std::vector<std::string>& keys,
                                      Seconds timeout) {
    const auto absent = [&] {
        std::vector<std::string> names;
        for (int rank = 0; rank < launch.size; ++rank) {
            if (!store_->has({keys[rank]})) names.push_back(fmt::format("rank {}", rank));
        }
        return joinTruncated(names);
    };
    ReminderTimer reminders;
    const bool allJoined = waitUntil(timeout, [&] {
        if (store_->has(keys) || store_->has({faultKey})) return true;
        // Once rank 0 has joined, only it logs.
        if (reminders.isDue() && (isMainRank() || (logsToConsole_ && !store_->has({keys[0]}))))
            console_->info(fmt::format("Waiting for {} to join, {}", absent(), whyWaiting(launch, timeout)));
        return false;
    });
    if (!allJoined) {
        store_->setIfAbsent(faultKey, fmt::format("{} of {} did not join within {}", absent(), launch.size,
                                                  formatDuration(timeout.count())));
    }
    if (const auto fault = store_->find(faultKey)) exitWithFault(*fault);
}

// Exchanges host names with the other ranks, and returns the address at which they can reach this one.
std::string DistributedContext::rendezvous(const LaunchInfo& launch, const std::string& masterHost,
                                           Seconds timeout) {
    const Route route =
        launch.isSingleNode ? Route{loopback, loopback} : Route::find(masterHost, launch.port);
    std::vector<std::string> keys(launch.size);
    for (int rank = 0; rank < launch.size; ++rank) keys[rank] = fmt::format("member/{}", rank);
    store_->set(keys[launch.rank], dumpJson(Json::array({hostName(), launch.machine, route.to})));
    waitForRanks(launch, keys, timeout);

    std::string address = route.from;
    std::vector<int> localRanks;
    for (const std::string& text : store_->get(keys)) {
        const auto [host, machine, masterAddress] = Json::parse(text).get<std::array<std::string, 3>>();
        if (machine == launch.machine) localRanks.push_back(static_cast<int>(names_.size()));
        names_.push_back(fmt::format("rank {}{}", names_.size(), launch.isSingleNode ? "" : " on " + host));
        // On the node of the launcher's store, its own name often resolves to loopback. Use the address that
        // the others see.
        if (isLoopback(address) && !isLoopback(masterAddress)) address = masterAddress;
    }
    nodeLeaderRank_ = localRanks.front();
    world_.localSize = static_cast<int>(localRanks.size());
    world_.localRank =
        launch.localRank.value_or(std::ranges::find(localRanks, launch.rank) - localRanks.begin());
    return address;
}

void DistributedContext::queueWarning(Log::Level level, const std::string& message) {
    const std::scoped_lock lock(mutex_);
    if (relaysWarnings_ && level == Log::Level::Warning) warnings_.push_back(message);
}

void DistributedContext::runOnAllRanks(const std::function<void()>& work) {
    if (isSingleRank()) return work();
    const auto [outcome, message] = attempt(work);
    std::unique_lock lock(mutex_);
    const bool hasReport = outcome != Outcome::Done || !warnings_.empty();
    const std::string report = hasReport ? dumpJson(Json::array({outcome, message, warnings_})) : "";
    warnings_.clear();
    lock.unlock();

    Outcome worst = Outcome::Done;
    std::string cause;
    const std::vector<std::string> all = worldGroup_.allGatherObject(report);
    for (size_t rank = 0; rank < all.size(); ++rank) {
        if (all[rank].empty()) continue;
        const Json received = Json::parse(all[rank]);
        for (const Json& warning : received[2]) {
            if (isMainRank()) console_->warn(fmt::format("{}: {}", names_[rank], warning.get<std::string>()));
        }
        if (received[0].get<Outcome>() <= worst) continue;
        worst = received[0].get<Outcome>();
        cause = (rank == 0 ? "" : names_[rank] + ": ") + received[1].get<std::string>();
    }
    if (worst == Outcome::BadInput) throw BadInput("{}", cause);
    if (worst == Outcome::Failed) throw CollectiveFailure(cause);
    if (worst == Outcome::Interrupted) throw Interrupted();
}

void DistributedContext::runOnAllRanksWithoutTimeout(const std::function<void()>& work) {
    const auto noTimeout = suspendTimeout();
    runOnAllRanks(work);
}

void DistributedContext::expectSameOnAllRanks(std::string_view what, const std::string& value) const {
    const std::vector<int64_t> hashes =
        worldGroup_.allGatherObject(value.empty() ? 0 : static_cast<int64_t>((Seed() / value).bits()));
    const auto different =
        std::ranges::find_if(hashes, [&](int64_t hash) { return hash != 0 && hash != hashes.front(); });
    if (different != hashes.end())
        throw BadInput("{} and {} differ in their {}", names_[0], names_[different - hashes.begin()], what);
}

void DistributedContext::reportProgress() {
    if (watchdog_) watchdog_->reportProgress();
}

void DistributedContext::onFault(std::function<void(const std::string&)> handler) {
    const std::scoped_lock lock(mutex_);
    faultHandler_ = std::move(handler);
}

void DistributedContext::abortAllRanks(const std::string& failure) {
    watchdog_->report(fmt::format("{}: {}", names_.at(world_.rank), failure));
    Watchdog::waitForExit();
}

void DistributedContext::exitWithFault(const std::string& fault) {
    if (logsToConsole_) console_->write(Log::Level::Error, fault);
    const std::scoped_lock lock(mutex_);
    if (faultHandler_) faultHandler_(fault);
    // Gives the other ranks time to read the fault before connections close, and lets rank 0 exit first.
    std::this_thread::sleep_for(Watchdog::interval * (isMainRank() ? 4 : 8));
    ::_exit(static_cast<int>(ExitCode::Failed));
}

void DistributedContext::shutdown() {
    if (isSingleRank()) return;
    worldGroup_.allGatherObject(0);
    worldGroup_ = {};
    watchdog_.reset();
    // The store must outlast the other watchdogs, or they would take its end for a fault.
    if (hostsStore_) {
        waitUntil(Seconds(10), [&] { return store_->add("left", 0) == world_.size - 1; });
    } else {
        store_->add("left", 1);
    }
}

}  // namespace reelsmith
