#include "trainer/distributed/thread_ranks.h"

#include <ATen/Parallel.h>

#include <future>

namespace reelsmith {

void spawnThreadRanks(int worldSize, Seconds timeout, Log& console,
                      const std::function<void(DistributedContext&)>& work) {
    const Store store = Store::inMemory();
    const auto runRank = [&](int rank) {
        at::init_num_threads();
        DistributedContext dist({.rank = rank, .size = worldSize, .isSingleNode = true},
                                {.timeout = timeout, .store = store, .sharesConsole = true}, console);
        work(dist);
        dist.shutdown();
    };
    std::vector<std::future<void>> ranks(worldSize);
    for (int rank = 0; rank < worldSize; ++rank) {
        try {
            ranks[rank] = std::async(std::launch::async, runRank, rank);
        } catch (const std::system_error& error) {  // the ranks that have started would wait for this one
            contextStore(store, "").setIfAbsent(faultKey,
                                                fmt::format("cannot start rank {}: {}", rank, error.what()));
            throw;
        }
    }
    ranks.front().get();
}

}  // namespace reelsmith
