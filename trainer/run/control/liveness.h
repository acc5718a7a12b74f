#pragma once

#include "trainer/run/control/status.h"

namespace reelsmith {

/// How long without a heartbeat before an engine counts as dead.
inline constexpr std::chrono::seconds heartbeatTimeout{20};

/// Decides from successive statuses whether an engine is alive. It uses only this host's steady clock, so the
/// clocks of two machines need not agree.
class Liveness {
public:
    explicit Liveness(RunFolder folder, std::chrono::milliseconds timeout = heartbeatTimeout)
        : folder_(std::move(folder)), timeout_(timeout) {}

    bool observe(const RunStatus& status);

private:
    RunFolder folder_;
    std::chrono::milliseconds timeout_;
    int64_t heartbeat_ = -1;
    std::chrono::steady_clock::time_point lastBeat_;
};

/// An exclusive lock on a run folder, released by the kernel when the process dies. Not every shared file
/// system propagates locks, so another host's heartbeat must also have timed out.
class RunLock {
public:
    /// Throws BadInput if another engine is running.
    explicit RunLock(const RunFolder& folder, std::chrono::milliseconds timeout = heartbeatTimeout);

    /// Why the lock is lost: the folder is gone, or another engine has taken it over. Empty while it is held.
    std::string lostReason() const;
    /// Throws if there is a lostReason().
    void expectHeld() const;

private:
    RunFolder folder_;
    File file_;
};

}  // namespace reelsmith
