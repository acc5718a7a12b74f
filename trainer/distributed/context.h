#pragma once

#include "trainer/base/log.h"
#include "trainer/distributed/comm/process_group.h"
#include "trainer/distributed/launch_info.h"

namespace reelsmith {

/// A failure that all ranks throw at the same point, so that they can still act together.
class CollectiveFailure : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Leaves work that can take longer than a scheduler gives a job to end.
class Interrupted : public std::exception {};

/// How long rank 0 may outlive a fault, to finish writing a checkpoint.
inline constexpr Seconds faultHandlerTimeout{60};

/// One rank's membership of a run: its place, its ties to the others and what happens when they break.
class DistributedContext {
public:
    /// A rank that trains alone. Nothing below then waits, and failures pass through as they are.
    explicit DistributedContext(Log& log) : console_(&log) {}

    struct Options {
        Seconds timeout{};
        std::optional<Store> store;  ///< for ranks that are threads; others reach the one in the launch
        bool sharesConsole = false;  ///< with rank 0, which then speaks for all
    };
    /// Returns once all ranks have come. From then on a fault ends the process with ExitCode::Failed, since a
    /// collective cannot be left in any other way.
    DistributedContext(const LaunchInfo& launch, const Options& options, Log& console);
    DistributedContext(const DistributedContext&) = delete;
    DistributedContext& operator=(const DistributedContext&) = delete;
    ~DistributedContext() = default;

    const WorldInfo& world() const { return world_; }
    bool isMainRank() const { return world_.rank == 0; }
    bool isSingleRank() const { return world_.size == 1; }
    const ProcessGroup& worldGroup() const { return worldGroup_; }
    /// The lowest rank on this machine.
    int nodeLeaderRank() const { return nodeLeaderRank_; }

    /// Rank 0's is the console. The others' are silent but for relayWarnings().
    Log& log() { return isMainRank() ? *console_ : quiet_; }
    /// From now on each runOnAllRanks() passes the other ranks' warnings to rank 0's log.
    void relayWarnings() { relays_ = true; }

    /// Runs `work` and waits for all ranks to have done theirs. If any threw, all do: BadInput and
    /// Interrupted as such, and anything else as CollectiveFailure.
    void runOnAllRanks(const std::function<void()>& work);
    /// Likewise for work that may take any time.
    void runOnAllRanksWithoutTimeout(const std::function<void()>& work);
    /// Throws BadInput on all ranks unless they give the same `facts`. Any but rank 0 may give none.
    void expectSameOnAllRanks(std::string_view what, const std::string& facts) const;

    Watchdog::Scope suspendTimeout() { return {watchdog_.get(), Watchdog::Doing::LongWork}; }
    void reportProgress();

    /// Sets what is done on a fault, from another thread, before the process ends. Empty for nothing.
    void onFault(std::function<void(const std::string&)> lastAct);
    /// Ends all ranks for a failure that only this one may have met. Not for a rank that is alone.
    [[noreturn]] void abortAllRanks(const std::string& failure);
    /// The orderly end, which all ranks must come to.
    void shutdown();

private:
    Store openStore(const LaunchInfo& launch, const std::string& host, Seconds timeout) const;
    void awaitMembers(const LaunchInfo& launch, const std::vector<std::string>& keys, Seconds timeout);
    std::string meet(const LaunchInfo& launch, const std::string& meetingHost, Seconds timeout);
    void note(Log::Level level, const std::string& message);
    [[noreturn]] void endWith(const std::string& fault);

    Log* console_;
    Log quiet_{[this](Log::Level level, const std::string& message) { note(level, message); }};
    bool speaks_ = true;
    bool holdsStore_ = false;
    WorldInfo world_;
    int nodeLeaderRank_ = 0;
    std::vector<std::string> names_;
    std::atomic<bool> relays_ = false;
    std::mutex mutex_;
    std::vector<std::string> warnings_;
    std::function<void(const std::string&)> lastAct_;
    std::optional<Store> store_;
    std::unique_ptr<Watchdog> watchdog_;
    ProcessGroup worldGroup_;
};

/// Where a team keeps its keys, faultKey among them.
Store contextStore(const Store& store, const std::string& attempt);

/// Sets LibTorch up for ranks. To be called before any thread is started.
void initDistributed(bool isSingleNode);

}  // namespace reelsmith
