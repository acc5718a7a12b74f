#include "trainer/distributed/context.h"

#include <c10/util/Logging.h>
#include <sys/resource.h>
#include <unistd.h>

#include <future>

#include "trainer/base/json.h"
#include "trainer/base/text/strings.h"

namespace reelsmith {
namespace {

constexpr std::chrono::milliseconds glance{20};

/// In the order in which one rank's outweighs another's.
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
        std::this_thread::sleep_for(glance);
    }
    return true;
}

/// When to say what a wait is for: after a few seconds, and then ever more seldom.
class Reminders {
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
    return launch.rank == 0 || meansLoopback() ? arrivalAddress(launch.host, launch.port) : launch.host;
}

/// The end of a line about ranks that have not come.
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
      speaks_(launch.rank == 0 || !options.sharesConsole),
      holdsStore_(launch.rank == 0 && !launch.useAgentStore && !options.store),
      world_{.rank = launch.rank, .size = launch.size} {
    if (isSingleRank()) return;
    const std::string host = storeHost(launch);
    store_ = contextStore(options.store ? *options.store : openStore(launch, host, options.timeout),
                          launch.attempt);
    const std::string address = meet(launch, host, options.timeout);
    // Or NCCL would listen on interfaces of its own choosing.
    if (const auto interface = launch.isSingleNode ? std::nullopt : interfaceWith(address))
        ::setenv("NCCL_SOCKET_IFNAME", ("=" + *interface).c_str(), /*replace=*/0);
    const std::string storeName =
        launch.useAgentStore ? fmt::format("the launcher at {}:{}", launch.host, launch.port) : names_[0];
    watchdog_ = std::make_unique<Watchdog>(
        *store_, Watchdog::Options{launch.rank, names_, storeName, options.timeout,
                                   [this](const std::string& fault) { endWith(fault); },
                                   [this](const std::string& notice) { console_->info(notice); }});
    worldGroup_ = ProcessGroup(*store_, launch.rank, launch.size, address, *watchdog_);
}

Store DistributedContext::openStore(const LaunchInfo& launch, const std::string& host,
                                    Seconds timeout) const {
    if (holdsStore_) return Store::serve(host, launch.port);
    auto store = std::async(std::launch::async, Store::connect, host, launch.port, timeout);
    for (Reminders reminders; store.wait_for(glance) != std::future_status::ready;) {
        if (!speaks_ || !reminders.isDue()) continue;
        console_->info(fmt::format("Rank {} is waiting for {} to answer at {}:{}, {}", launch.rank,
                                   launch.useAgentStore ? "the launcher" : "rank 0", host, launch.port,
                                   whyWaiting(launch, timeout)));
    }
    return store.get();
}

void DistributedContext::awaitMembers(const LaunchInfo& launch, const std::vector<std::string>& keys,
                                      Seconds timeout) {
    const auto absent = [&] {
        std::vector<std::string> names;
        for (int rank = 0; rank < launch.size; ++rank) {
            if (!store_->has({keys[rank]})) names.push_back(fmt::format("rank {}", rank));
        }
        return joinTruncated(names);
    };
    Reminders reminders;
    const bool haveCome = waitUntil(timeout, [&] {
        if (store_->has(keys) || store_->has({faultKey})) return true;
        // Rank 0 speaks for all once it is there.
        if (reminders.isDue() && (isMainRank() || (speaks_ && !store_->has({keys[0]}))))
            console_->info(fmt::format("Waiting for {} to join, {}", absent(), whyWaiting(launch, timeout)));
        return false;
    });
    if (!haveCome) {
        store_->setIfAbsent(faultKey, fmt::format("{} of {} did not join within {}", absent(), launch.size,
                                                  formatDuration(timeout.count())));
    }
    if (const auto fault = store_->find(faultKey)) endWith(*fault);
}

// Learns who the others are, and returns the address at which they can reach this rank.
std::string DistributedContext::meet(const LaunchInfo& launch, const std::string& meetingHost,
                                     Seconds timeout) {
    const Route route =
        launch.isSingleNode ? Route{loopback, loopback} : Route::find(meetingHost, launch.port);
    std::vector<std::string> keys(launch.size);
    for (int rank = 0; rank < launch.size; ++rank) keys[rank] = fmt::format("member/{}", rank);
    store_->set(keys[launch.rank], dumpJson(Json::array({hostName(), launch.machine, route.to})));
    awaitMembers(launch, keys, timeout);

    std::string address = route.from;
    std::vector<int> neighbours;
    for (const std::string& text : store_->get(keys)) {
        const auto [host, machine, meetsAt] = Json::parse(text).get<std::array<std::string, 3>>();
        if (machine == launch.machine) neighbours.push_back(static_cast<int>(names_.size()));
        names_.push_back(fmt::format("rank {}{}", names_.size(), launch.isSingleNode ? "" : " on " + host));
        // To the machine of a launcher's store, its own name often means loopback. The others know better.
        if (isLoopback(address) && !isLoopback(meetsAt)) address = meetsAt;
    }
    nodeLeaderRank_ = neighbours.front();
    world_.localSize = static_cast<int>(neighbours.size());
    world_.localRank =
        launch.localRank.value_or(std::ranges::find(neighbours, launch.rank) - neighbours.begin());
    return address;
}

void DistributedContext::note(Log::Level level, const std::string& message) {
    const std::scoped_lock lock(mutex_);
    if (relays_ && level == Log::Level::Warning) warnings_.push_back(message);
}

void DistributedContext::runOnAllRanks(const std::function<void()>& work) {
    if (isSingleRank()) return work();
    const auto [outcome, message] = attempt(work);
    std::unique_lock lock(mutex_);
    const bool hasNews = outcome != Outcome::Done || !warnings_.empty();
    const std::string news = hasNews ? dumpJson(Json::array({outcome, message, warnings_})) : "";
    warnings_.clear();
    lock.unlock();

    Outcome worst = Outcome::Done;
    std::string cause;
    const std::vector<std::string> all = worldGroup_.exchange(news);
    for (size_t rank = 0; rank < all.size(); ++rank) {
        if (all[rank].empty()) continue;
        const Json told = Json::parse(all[rank]);
        for (const Json& warning : told[2]) {
            if (isMainRank()) console_->warn(fmt::format("{}: {}", names_[rank], warning.get<std::string>()));
        }
        if (told[0].get<Outcome>() <= worst) continue;
        worst = told[0].get<Outcome>();
        cause = (rank == 0 ? "" : names_[rank] + ": ") + told[1].get<std::string>();
    }
    if (worst == Outcome::BadInput) throw BadInput("{}", cause);
    if (worst == Outcome::Failed) throw CollectiveFailure(cause);
    if (worst == Outcome::Interrupted) throw Interrupted();
}

void DistributedContext::runOnAllRanksWithoutTimeout(const std::function<void()>& work) {
    const auto noTimeout = suspendTimeout();
    runOnAllRanks(work);
}

void DistributedContext::expectSameOnAllRanks(std::string_view what, const std::string& facts) const {
    const std::vector<int64_t> hashes =
        worldGroup_.exchange(facts.empty() ? 0 : static_cast<int64_t>((Seed() / facts).bits()));
    const auto odd =
        std::ranges::find_if(hashes, [&](int64_t hash) { return hash != 0 && hash != hashes.front(); });
    if (odd != hashes.end())
        throw BadInput("{} and {} differ in their {}", names_[0], names_[odd - hashes.begin()], what);
}

void DistributedContext::reportProgress() {
    if (watchdog_) watchdog_->reportProgress();
}

void DistributedContext::onFault(std::function<void(const std::string&)> lastAct) {
    const std::scoped_lock lock(mutex_);
    lastAct_ = std::move(lastAct);
}

void DistributedContext::abortAllRanks(const std::string& failure) {
    watchdog_->report(fmt::format("{}: {}", names_.at(world_.rank), failure));
    Watchdog::awaitEnd();
}

void DistributedContext::endWith(const std::string& fault) {
    if (speaks_) console_->write(Log::Level::Error, fault);
    const std::scoped_lock lock(mutex_);
    if (lastAct_) lastAct_(fault);
    // Long enough for the others to read of it before their connections close, and for rank 0 to go first.
    std::this_thread::sleep_for(Watchdog::interval * (isMainRank() ? 4 : 8));
    ::_exit(static_cast<int>(ExitCode::Failed));
}

void DistributedContext::shutdown() {
    if (isSingleRank()) return;
    worldGroup_.exchange(0);
    worldGroup_ = {};
    watchdog_.reset();
    // The store must outlast the other watchdogs, or they would take its end for a fault.
    if (holdsStore_) {
        waitUntil(Seconds(10), [&] { return store_->add("left", 0) == world_.size - 1; });
    } else {
        store_->add("left", 1);
    }
}

}  // namespace reelsmith
