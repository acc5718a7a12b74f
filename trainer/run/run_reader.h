#pragma once

#include "trainer/base/io/line_tail.h"
#include "trainer/run/control/liveness.h"
#include "trainer/run/metrics/metric_tail.h"

namespace reelsmith {

/// What has changed in a run since the last read.
struct RunUpdate {
    bool folderIsGone = false;
    std::optional<RunStatus> status;
    std::string statusError;    ///< why an existing status cannot be used
    bool engineIsDead = false;  ///< although its status is active
    bool rewound = false;       ///< metrics and log restart from the beginning
    MetricTable metrics;
    int64_t damagedLines = 0;
    std::vector<std::string> log;
    std::vector<int64_t> previews;
    bool previewsChanged = false;  ///< also when a step's previews were regenerated
    std::vector<int64_t> checkpoints;
};

/// Monitors a run through its folder, wherever its engine runs. It must be polled, as network file systems
/// send no change notifications.
class RunReader {
public:
    explicit RunReader(const RunFolder& folder)
        : folder_(folder), liveness_(folder), metrics_(folder.metrics()), log_(folder.log()) {}

    RunUpdate read(const std::stop_token& stop = {});

private:
    void readStatusInto(RunUpdate& update);

    RunFolder folder_;
    Liveness liveness_;
    MetricTail metrics_;
    LineTail log_;
    int64_t generation_ = 0;
    std::pair<std::vector<int64_t>, fs::file_time_type> previews_;
};

}  // namespace reelsmith
