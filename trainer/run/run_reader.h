#pragma once

#include "trainer/base/io/line_tail.h"
#include "trainer/run/control/liveness.h"
#include "trainer/run/metrics/metric_tail.h"

namespace reelsmith {

/// What has become of a run since it was last read.
struct RunUpdate {
    bool folderIsGone = false;
    std::optional<RunStatus> status;
    std::string statusError;    ///< why a status that is there cannot be used
    bool engineIsDead = false;  ///< although the status says that it is at work
    bool rewound = false;       ///< metrics and log are from their beginning again
    MetricTable metrics;
    int64_t damagedLines = 0;
    std::vector<std::string> log;
    std::vector<int64_t> previews;
    bool previewsChanged = false;  ///< also when a step's have been made again
    std::vector<int64_t> checkpoints;
};

/// Follows a run through its folder, wherever its engine is. It has to be polled, as shared disks send no
/// notice of changes.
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
