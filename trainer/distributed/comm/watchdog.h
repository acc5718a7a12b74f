#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <thread>

#include "trainer/distributed/comm/store.h"

namespace reelsmith {

/// The store key of the first fault, which all ranks poll.
inline constexpr const char* faultKey = "fault";
/// Set once rank 0 has read the fault, which shows that it is not the rank that hangs.
inline constexpr const char* faultAckKey = "fault-heard";

/// Tells a fault from a long wait. Each rank writes a heartbeat to the store; rank 0 reads them all, and the
/// others read rank 0's. It is a fault when, for the timeout, a heartbeat stops, the store does not answer,
/// or no rank makes progress and none is in State::LongWork.
class Watchdog {
public:
    static constexpr Seconds interval{0.25};

    struct Options {
        int rank = 0;
        std::vector<std::string> names;  ///< of all ranks, as "rank 1 on gpu07"
        std::string storeName;           ///< who hosts the store, for messages
        Seconds timeout{};
        /// Called once, on a watchdog thread, with the same message on every rank that can be reached.
        std::function<void(const std::string& fault)> onFault;
        /// Called on rank 0, on a watchdog thread, with the ranks that a long wait is for. May be empty.
        std::function<void(const std::string& message)> onLongWait;
    };

    Watchdog(const Store& store, Options options);
    Watchdog(const Watchdog&) = delete;
    Watchdog& operator=(const Watchdog&) = delete;
    ~Watchdog() = default;

    enum class State : uint8_t {
        LongWork,  ///< may take any time, as loading or waiting for disk space does
        Waiting    ///< for other ranks, so this one is not the cause of a stall
    };

    /// Puts the rank in a state for this object's lifetime. `watchdog` may be null.
    class Scope {
    public:
        Scope(Watchdog* watchdog, State state);
        Scope(const Scope&) = delete;
        Scope& operator=(const Scope&) = delete;
        ~Scope();

    private:
        Watchdog* watchdog_;
        State state_;
    };

    void reportProgress() { ++progress_; }

    /// Makes all ranks call their `onFault`.
    void report(const std::string& fault);
    /// Likewise for a broken connection, unless the rank that caused it is found first.
    void reportCommError(const std::string& fault);
    /// Blocks a rank that has reported a fault until `onFault` ends its process.
    [[noreturn]] static void waitForExit();

private:
    struct Heartbeat {
        int64_t beat = 0;
        int64_t progress = 0;
        bool isWaiting = false;
        bool isInLongWork = false;
        bool hasCommError = false;
    };
    struct Peer {
        Heartbeat last;
        Seconds silence{};
    };

    void runHeartbeat(const std::stop_token& stop);
    std::vector<Heartbeat> readHeartbeats();
    /// Empty if there is no fault.
    std::string findFault(const std::vector<Heartbeat>& heartbeats, Seconds elapsed);
    std::vector<std::string> busyRanks() const;
    std::string describeStall() const;
    void explainWait(const Heartbeat& own, Seconds elapsed);
    void runMonitor(const std::stop_token& stop);
    void setFault(const std::string& fault);

    Store store_;
    Options options_;
    std::atomic<int64_t> progress_ = 0;
    std::atomic<int64_t> beats_ = 0;
    std::atomic<int> waits_ = 0;
    std::atomic<int> longWork_ = 0;

    std::mutex mutex_;
    std::string reported_;
    std::string commError_;
    std::string agreedFault_;

    std::vector<Peer> peers_;
    bool allStarted_ = false;
    Seconds stalled_{};
    Seconds waited_{};  // by rank 0, in one collective
    Seconds explainedAt_{};
    std::jthread monitorThread_;  // separate, since a call to the store can block for ever
    std::jthread heartbeatThread_;
};

}  // namespace reelsmith
