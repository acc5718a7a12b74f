#pragma once

#include "trainer/run/control/status.h"

namespace reelsmith {

/// How long a heartbeat may stand still before its engine counts as dead.
inline constexpr std::chrono::seconds heartbeatTimeout{20};

/// Tells from a series of statuses whether an engine lives. Only this host's steady clock is used, so
/// the clocks of two machines need not agree.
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

/// Makes this the only engine in a run folder. The system frees the lock when the process dies. As not
/// every shared disk carries locks between hosts, another host's heartbeat must have expired as well.
class RunLock {
public:
    /// Throws BadInput if another engine is at work.
    explicit RunLock(const RunFolder& folder, std::chrono::milliseconds timeout = heartbeatTimeout);

    /// Why the folder can no longer be written to: it is gone, or another engine has it. Empty if all is
    /// well.
    std::string lostReason() const;
    /// Throws the lostReason(), if there is one.
    void expectHeld() const;

private:
    RunFolder folder_;
    File file_;
};

}  // namespace reelsmith
