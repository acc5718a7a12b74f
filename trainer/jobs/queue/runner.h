#pragma once

#include <map>
#include <set>

#include "trainer/base/log.h"
#include "trainer/jobs/host/device_claim.h"
#include "trainer/jobs/host/launch.h"
#include "trainer/jobs/queue/queue.h"

namespace reelsmith {

/// Starts the queue's entries as their devices come free, and records how they end. An engine lives for as
/// long as its claim does, so a runner follows those of an earlier one as well as its own.
class QueueRunner {
public:
    /// Waits until it is the only one.
    QueueRunner(fs::path engine, Log& log);

    /// One pass over the queue. False once there is nothing left to do; another runner may then start.
    bool tick();
    /// Calls tick() until it returns false.
    void run();

    static bool isRunning();

private:
    using Starts = std::vector<std::pair<QueueEntry, std::shared_ptr<DeviceClaim>>>;

    void follow(QueueEntry& entry, const std::vector<DeviceHolder>& holders);
    void forwardStop(const QueueEntry& entry);
    void start(const QueueEntry& entry, const std::shared_ptr<DeviceClaim>& claim);
    Starts allocate(Queue& queue, std::vector<DeviceHolder> holders);

    fs::path engine_;
    Log& log_;
    std::optional<FileLock> lock_;
    std::map<int64_t, BackgroundEngine> children_;
    std::set<int64_t> seenAlive_;
};

/// Starts `ENGINE queue` in the background, if the queue has work and no runner.
void ensureQueueRunner(const fs::path& engine);

}  // namespace reelsmith
