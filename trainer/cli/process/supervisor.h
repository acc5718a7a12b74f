#pragma once

#include "trainer/cli/commands/commands.h"
#include "trainer/config/config.h"

namespace reelsmith {

/// Starts `reelsmith train` for each rank, as torchrun would, and returns when all have exited. It forwards
/// signals, hosts their store, and tells the others when one has died.
ExitCode superviseRanks(const Arguments& arguments, const Config& config, int ranks);

/// Whether this process is such a rank. If so, it now dies with its supervisor.
bool attachToSupervisor();

}  // namespace reelsmith
