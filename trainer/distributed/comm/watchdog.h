#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <thread>

#include "trainer/distributed/comm/store.h"

namespace reelsmith {

/// The key under which a group's first fault is told to all its ranks.
inline constexpr const char* faultKey = "fault";
/// Is set once rank 0 has read that, and so is not the one that has frozen.
inline constexpr const char* faultHeardKey = "fault-heard";

/// Tells a fault from a long wait. Each rank keeps a pulse in the store; rank 0 reads them all, and the
/// others read rank 0's. It is a fault when a pulse stands still for the timeout, when the store stops
/// answering, or when no rank gets anywhere for that long and none has an excuse.
class Watchdog {
public:
    static constexpr Seconds interval{0.25};

    struct Options {
        int rank = 0;
        std::vector<std::string> names;  ///< of all ranks, as "rank 1 on gpu07"
        std::string storeName;           ///< who is lost if the store is
        Seconds timeout{};
        /// Called once, on a thread of the watchdog's, with the same words on every rank that can be told.
        std::function<void(const std::string& fault)> alarm;
        /// Called on rank 0, on such a thread, to say whom a long wait is for. May be empty.
        std::function<void(const std::string& words)> notice;
    };

    Watchdog(const Store& store, Options options);
    Watchdog(const Watchdog&) = delete;
    Watchdog& operator=(const Watchdog&) = delete;
    ~Watchdog() = default;

    enum class Doing : uint8_t {
        LongWork,  ///< may take any time, as loading or waiting for disk space does
        Waiting    ///< for other ranks, so this one is not the cause of a standstill
    };

    /// Says what the rank does while this lives. `watchdog` may be null.
    class Scope {
    public:
        Scope(Watchdog* watchdog, Doing doing);
        Scope(const Scope&) = delete;
        Scope& operator=(const Scope&) = delete;
        ~Scope();

    private:
        Watchdog* watchdog_;
        Doing doing_;
    };

    void reportProgress() { ++progress_; }

    /// Raises the alarm on all ranks.
    void report(const std::string& fault);
    /// Likewise for a broken connection, unless the rank that is behind it is found first.
    void reportSymptom(const std::string& fault);
    /// For a rank that has reported: the alarm ends its process.
    [[noreturn]] static void awaitEnd();

private:
    struct Pulse {
        int64_t beat = 0;
        int64_t progress = 0;
        bool waits = false;
        bool isExcused = false;
        bool hasSymptom = false;
    };
    struct Watched {
        Pulse last;
        Seconds silence{};
    };

    void keepPulse(const std::stop_token& stop);
    std::vector<Pulse> readPulses();
    /// Empty if all is well.
    std::string judge(const std::vector<Pulse>& pulses, Seconds elapsed);
    std::vector<std::string> busyRanks() const;
    std::string describeStandstill() const;
    void explainWait(const Pulse& own, Seconds elapsed);
    void guard(const std::stop_token& stop);
    void conclude(const std::string& fault);

    Store store_;
    Options options_;
    std::atomic<int64_t> progress_ = 0;
    std::atomic<int64_t> beats_ = 0;
    std::atomic<int> waits_ = 0;
    std::atomic<int> excuses_ = 0;

    std::mutex mutex_;
    std::string reported_;
    std::string symptom_;
    std::string verdict_;

    std::vector<Watched> watched_;
    bool allHaveBegun_ = false;
    Seconds standstill_{};
    Seconds waited_{};  // by rank 0, in one collective
    Seconds explainedAt_{};
    std::jthread guard_;  // a thread of its own, since the store can block for ever
    std::jthread pulse_;
};

}  // namespace reelsmith
