#pragma once

#include "trainer/jobs/host/device_claim.h"
#include "trainer/jobs/queue/queue.h"
#include "trainer/run/control/status.h"

namespace reelsmith {

/// The queue as it is shown.
struct QueueReport {
    struct Row {
        QueueEntry entry;
        std::optional<RunStatus> status;  ///< none until its run has begun
        std::string note;                 ///< why it waits or has failed, or what it is doing
    };

    std::vector<Row> rows;
    std::vector<DeviceHolder> holders;
    bool paused = false;
    bool hasWork = false;
    bool hasRunner = false;
};

/// Reads each entry's run folder, so it is as slow as their disks.
QueueReport reportQueue();

}  // namespace reelsmith
