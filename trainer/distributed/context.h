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

/// Thrown to leave long work once the run has been asked to stop.
class Interrupted : public std::exception {};

/// How long rank 0 may outlive a fault, to finish writing a checkpoint.
inline constexpr Seconds faultHandlerTimeout{60};

/// One rank's view of a run, as torch.distributed.init_process_group() sets it up: its place in the world,
/// the world's process group, and the handling of failures across ranks.
class DistributedContext {
public:
    /// A world of one rank. No call then waits, and exceptions pass through unchanged.
    explicit DistributedContext(Log& log) : console_(&log) {}

    struct Options {
        Seconds timeout{};
        std::optional<Store> store;  ///< for thread ranks; processes connect to the launch's
        bool sharesConsole = false;  ///< with rank 0, which then logs for all
    };
    /// Blocks until all ranks have joined. From then on a fault ends the process with ExitCode::Failed, since
    /// a collective cannot be cancelled.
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
    Log& log() { return isMainRank() ? *console_ : silentLog_; }
    /// From now on runOnAllRanks() forwards the other ranks' warnings to rank 0's log.
    void relayWarnings() { relaysWarnings_ = true; }

    /// Runs `work`, and then waits for all ranks. If any threw, all do: BadInput and Interrupted as such, and
    /// anything else as CollectiveFailure.
    void runOnAllRanks(const std::function<void()>& work);
    /// Likewise for work that may take any time.
    void runOnAllRanksWithoutTimeout(const std::function<void()>& work);
    /// Throws BadInput on all ranks unless they pass the same `value`. Ranks other than 0 may pass an empty
    /// one, which is not compared.
    void expectSameOnAllRanks(std::string_view what, const std::string& value) const;

    Watchdog::Scope suspendTimeout() { return {watchdog_.get(), Watchdog::State::LongWork}; }
    void reportProgress();

    /// Sets a handler that a fault runs, on another thread, before the process exits. Empty for none.
    void onFault(std::function<void(const std::string&)> handler);
    /// Ends every rank's process after a failure that only this one may have seen. Not for a single rank.
    [[noreturn]] void abortAllRanks(const std::string& failure);
    /// Like destroy_process_group(). All ranks must call it.
    void shutdown();

private:
    Store openStore(const LaunchInfo& launch, const std::string& host, Seconds timeout) const;
    void waitForRanks(const LaunchInfo& launch, const std::vector<std::string>& keys, Seconds timeout);
    std::string rendezvous(const LaunchInfo& launch, const std::string& masterHost, Seconds timeout);
    void queueWarning(Log::Level level, const std::string& message);
    [[noreturn]] void exitWithFault(const std::string& fault);

    Log* console_;
    Log silentLog_{[this](Log::Level level, const std::string& message) { queueWarning(level, message); }};
    bool logsToConsole_ = true;
    bool hostsStore_ = false;
    WorldInfo world_;
    int nodeLeaderRank_ = 0;
    std::vector<std::string> names_;
    std::atomic<bool> relaysWarnings_ = false;
    std::mutex mutex_;
    std::vector<std::string> warnings_;
    std::function<void(const std::string&)> faultHandler_;
    std::optional<Store> store_;
    std::unique_ptr<Watchdog> watchdog_;
    ProcessGroup worldGroup_;
};

/// The part of `store` in which a DistributedContext keeps its keys, such as faultKey.
Store contextStore(const Store& store, const std::string& attempt);

/// Configures c10d and NCCL through the environment. Call it before any thread is started.
void initDistributed(bool isSingleNode);

}  // namespace reelsmith
