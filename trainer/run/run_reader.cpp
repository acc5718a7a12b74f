#include "trainer/run/run_reader.h"

#include <utility>

#include "trainer/base/errors.h"

namespace reelsmith {

void RunReader::readStatusInto(RunUpdate& news) {
    try {
        news.status = readStatus(folder_);
        if (news.status && news.status->isActive() && !liveness_.observe(*news.status)) {
            const auto latest = readStatus(folder_);  // it may just have said its last, or been started again
            news.engineIsDead =
                !latest || (latest->isActive() && latest->generation == news.status->generation);
            if (latest) news.status = latest;
        }
        news.checkpoints = folder_.checkpointSteps();
    } catch (const BadInput& error) {
        news.statusError = error.what();
    }
}

RunUpdate RunReader::read(const std::stop_token& stop) {
    RunUpdate news;
    std::error_code absent;
    news.folderIsGone = !fs::exists(folder_.root(), absent);
    readStatusInto(news);

    const int64_t generation = news.status ? news.status->generation : generation_;
    news.rewound = std::exchange(generation_, generation) != generation || metrics_.hasShrunk();
    if (news.rewound) {
        metrics_ = MetricTail(folder_.metrics());
        log_.restart();
    }
    news.metrics = metrics_.read(stop);
    const bool ended = news.engineIsDead || (news.status && !news.status->isActive());
    news.damagedLines = metrics_.damagedLines() + (ended && metrics_.endsInMidLine() ? 1 : 0);
    news.log = log_.read();

    news.previews = folder_.sampleSteps();
    const std::pair previews(news.previews, fs::last_write_time(folder_.samples(), absent));
    news.previewsChanged = std::exchange(previews_, previews) != previews;
    return news;
}

}  // namespace reelsmith
