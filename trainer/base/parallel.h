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
    std::vector<std::future<void>> workers(std::clamp(std::thread::hardware_concurrency(), 1U, 16U));
    for (auto& worker : workers) {
        worker = std::async(std::launch::async, [&] {
            for (size_t i = next++; i < count; i = next++) work(i);
        });
    }
    for (auto& worker : workers) worker.get();
}

}  // namespace reelsmith
