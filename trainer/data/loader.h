#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>

#include "trainer/data/batch.h"

namespace reelsmith {

/// Reads ahead on its own threads. A run sees one endless sequence: the dataset, shuffled anew for each
/// epoch. A sample and its seed depend only on its position in that sequence, so neither the number of
/// threads, nor the batch size, nor a restart changes what is trained on.
class Loader {
public:
    struct Options {
        Seed seed;
        int64_t position = 0;  ///< how many samples the run has had
        int64_t workers = 1;
        int64_t prefetch = 1;       ///< samples
        double captionDropout = 0;  ///< each sample's chance of getting the empty caption
    };

    /// `samples` must outlive this.
    Loader(const Subset& samples, const Options& options);
    Loader(const Loader&) = delete;
    Loader& operator=(const Loader&) = delete;
    ~Loader() = default;

    /// Rethrows what loading one of the samples threw.
    Batch next(int64_t size, Device device);

private:
    Seed seedAt(int64_t position) const { return options_.seed / "sample" / position; }
    int64_t indexAt(int64_t position);
    void work(const std::stop_token& stop);

    const Subset* samples_;
    Options options_;
    std::mutex mutex_;
    std::condition_variable_any changed_;
    int64_t taken_;
    int64_t claimed_;
    std::deque<std::future<Sample>> queue_;  // positions from taken_ up to claimed_
    int64_t epoch_ = -1;
    std::vector<int64_t> order_;
    std::vector<std::jthread> workers_;  // last, so that they stop before the rest goes
};

}  // namespace reelsmith
