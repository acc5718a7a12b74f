#pragma once

#include "trainer/base/cores.h"
#include "trainer/config/config.h"
#include "trainer/distributed/launch_info.h"

namespace reelsmith {

struct Subset;

/// One rank's share of the cores, with `localRanks` on its machine. At least 1.
int coresOfRank(int localRanks, const Cores& cores = Cores::read(),
                const Environment& environment = environmentVariable);

/// About the memory that a thread takes to decode the largest of `clips`.
int64_t decodingBytes(const Subset& clips);

/// `data.workers`, or what its `auto` comes to for a rank with `cores`, if each decodes in `workerBytes`.
int64_t workerCount(const Config& config, int cores, int64_t workerBytes = 0);

}  // namespace reelsmith
