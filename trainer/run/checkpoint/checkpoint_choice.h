#pragma once

#include "trainer/base/log.h"
#include "trainer/run/checkpoint/checkpoints.h"

namespace reelsmith {

/// The verified checkpoint that `wanted` names: a step, "best", or empty for the latest. The last two skip
/// damaged checkpoints with a warning. Throws BadInput if there is none.
Manifest chooseCheckpoint(const RunFolder& run, const std::string& wanted, CheckpointScope scope, Log& log);

}  // namespace reelsmith
