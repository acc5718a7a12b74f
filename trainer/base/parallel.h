#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace reelsmith {

/// Calls `work(i)` for each i below `count`, on a few threads, and rethrows a failure.
template <typename Work>
void forEachInParallel(size_t count, const Work& work) {
    std::atomic<size_t> next = 0;
    const size_t threads = std::clamp(std::thread::hardware_concurrency(), 1U, 16U);
    // Work is handed out in chunks, to avoid false sharing.
    const size_t chunkSize = std::clamp<size_t>(count / (64 * threads), 1, 32);
    std::vector<std::future<void>> workers(threads);  // last, so that a failure waits for the others first
    for (auto& worker : workers) {
        worker = std::async(std::launch::async, [&] {
            for (size_t first = next.fetch_add(chunkSize); first < count; first = next.fetch_add(chunkSize)) {
                for (size_t i = first; i < std::min(first + chunkSize, count); ++i) work(i);
            }
        });
    }
    for (auto& worker : workers) worker.get();
}

}  // namespace reelsmith
