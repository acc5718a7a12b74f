#pragma once

// The config.yaml of a run or of a checkpoint, which an earlier release may have written.

#include "trainer/config/config.h"
#include "trainer/run/run_folder.h"

namespace reelsmith {

/// Its text, with the former default filled in for each setting that its release lacked. Throws BadInput if
/// it cannot be read.
std::string readSavedConfig(const Catalog& catalog, const fs::path& folder);

/// Throws BadInput.
Config loadSavedConfig(const Catalog& catalog, const fs::path& folder, const TextList& overrides = {});

/// `config` for resuming `run`: a default that has changed since the run began keeps the run's value.
Config withDefaultsOf(const RunFolder& run, Config config);

}  // namespace reelsmith
