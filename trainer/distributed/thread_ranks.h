#pragma once

#include "trainer/distributed/context.h"

namespace reelsmith {

/// Like torch.multiprocessing.spawn, with threads: calls `work` on each of `worldSize` ranks, which share an
/// in-memory store and `console`. Returns once all have ended, and rethrows rank 0's exception.
/// initDistributed() must have been called.
void spawnThreadRanks(int worldSize, Seconds timeout, Log& console,
                      const std::function<void(DistributedContext&)>& work);

}  // namespace reelsmith
