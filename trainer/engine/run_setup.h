#pragma once

#include "trainer/config/config.h"
#include "trainer/run/run_folder.h"

namespace reelsmith {

/// Compares `config` with that of the run in `folder`. Returns the changes in words, or throws ConfigError
/// for those that would make it a different run.
std::vector<std::string> checkContinuation(const Config& config, const RunFolder& folder);

/// Makes a locked folder ready for an engine: stores the config, and clears what a dead engine left.
void prepareRunFolder(const Config& config, const RunFolder& folder);

}  // namespace reelsmith
