#pragma once

#include "trainer/engine/setup/job.h"

namespace reelsmith {

/// The memory that a run needs whatever its activations are, on one GPU or for all CPU ranks of a machine. It
/// needs no dry run.
int64_t memoryFloor(const Job& job);

}  // namespace reelsmith
