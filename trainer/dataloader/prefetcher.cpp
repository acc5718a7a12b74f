#include "trainer/dataloader/prefetcher.h"

#include <pthread.h>

namespace reelsmith {

Prefetcher::Prefetcher(Sampler sampler, Load load, const Options& options)
    : sampler_(std::move(sampler)), load_(std::move(load)), options_(options) {
    for (int64_t i = 0; i < options.workers; ++i) {
        workers_.emplace_back([this](const std::stop_token& stop) { work(stop); });
    }
}

void Prefetcher::work(const std::stop_token& stop) {
    ::pthread_setname_np(::pthread_self(), "loader");  // for `top -H`, and the benchmark
    std::unique_lock lock(mutex_);
    const auto hasWork = [&] {
        return std::ssize(queue_) < options_.prefetch && options_.position < options_.end;
    };
    while (changed_.wait(lock, stop, hasWork) && !stop.stop_requested()) {
        const SampleRequest request = sampler_(options_.position++);
        std::packaged_task<NamedTensors()> task([this, request] { return load_(request); });
        queue_.push_back({request, task.get_future()});
        changed_.notify_all();
        lock.unlock();
        task();
        lock.lock();
    }
}

bool Prefetcher::isReady() {
    const std::scoped_lock lock(mutex_);
    return !queue_.empty() &&
           queue_.front().tensors.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

Prefetcher::Pending Prefetcher::next() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !queue_.empty(); });
    Pending pending = std::move(queue_.front());
    queue_.pop_front();
    changed_.notify_all();
    return pending;
}

}  // namespace reelsmith
