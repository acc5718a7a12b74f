#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>

#include "trainer/dataloader/batch.h"

namespace reelsmith {

/// The workers of a DataLoader: threads that load a sampler's requests ahead, and return them in order.
class Prefetcher {
public:
    struct Options {
        int64_t position = 0;
        int64_t end = INT64_MAX;
        int64_t workers = 1;
        int64_t prefetch = 1;  ///< samples
    };
    /// Is asked for ascending positions, by one thread at a time.
    using Sampler = std::function<SampleRequest(int64_t position)>;
    using Load = std::function<NamedTensors(const SampleRequest&)>;

    Prefetcher(Sampler sampler, Load load, const Options& options);
    Prefetcher(const Prefetcher&) = delete;
    Prefetcher& operator=(const Prefetcher&) = delete;
    ~Prefetcher() = default;

    struct Pending {
        SampleRequest request;
        std::future<NamedTensors> tensors;  ///< rethrows what loading threw
    };
    /// Not to be called past the end.
    Pending next();
    /// Whether the next sample is loaded, so that taking it would not block.
    bool isReady();

private:
    void work(const std::stop_token& stop);

    Sampler sampler_;
    Load load_;
    Options options_;
    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::deque<Pending> queue_;          // the positions just before options_.position
    std::vector<std::jthread> workers_;  // last, so that they stop before the rest goes
};

}  // namespace reelsmith
