#include "trainer/run/run_reader.h"

#include <utility>

#include "trainer/base/errors.h"

namespace reelsmith {

void RunReader::readStatusInto(RunUpdate& update) {
    try {
        update.status = readStatus(folder_);
        if (update.status && update.status->isActive() && !liveness_.observe(*update.status)) {
            const auto latest = readStatus(folder_);  // it may have just exited cleanly, or restarted
            update.engineIsDead =
                !latest || (latest->isActive() && latest->generation == update.status->generation);
            if (latest) update.status = latest;
        }
        update.checkpoints = folder_.checkpointSteps();
    } catch (const BadInput& error) {
        update.statusError = error.what();
    }
}

RunUpdate RunReader::read(const std::stop_token& stop) {
    RunUpdate update;
    std::error_code absent;
    update.folderIsGone = !fs::exists(folder_.root(), absent);
    readStatusInto(update);

    const int64_t generation = update.status ? update.status->generation : generation_;
    update.rewound = std::exchange(generation_, generation) != generation || metrics_.hasShrunk();
    if (update.rewound) {
        metrics_ = MetricTail(folder_.metrics());
        log_.restart();
    }
    update.metrics = metrics_.read(stop);
    const bool ended = update.engineIsDead || (update.status && !update.status->isActive());
    update.damagedLines = metrics_.damagedLines() + (ended && metrics_.endsInMidLine() ? 1 : 0);
    update.log = log_.read();

    update.previews = folder_.sampleSteps();
    const std::pair previews(update.previews, fs::last_write_time(folder_.samples(), absent));
    update.previewsChanged = std::exchange(previews_, previews) != previews;
    return update;
}

}  // namespace reelsmith
