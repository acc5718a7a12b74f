#pragma once

#include "trainer/base/cores.h"
#include "trainer/config/config.h"
#include "trainer/distributed/launch_info.h"

namespace reelsmith {

/// One rank's share of the cores, with `localRanks` on its machine. At least 1.
int coresOfRank(int localRanks, const Cores& cores = Cores::read(),
                const Environment& environment = environmentVariable);

/// `data.workers`, or what its `auto` comes to for a rank with `cores`.
int64_t workerCount(const Config& config, int cores);

}  // namespace reelsmith
