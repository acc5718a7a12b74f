#pragma once

#include <QString>

#include <stop_token>

#include "trainer/base/io/files.h"
#include "trainer/config/schema.h"

namespace reelsmith {

/// Runs `reelsmith ARGUMENTS` and returns its warnings, or throws its error. Blocks, so not for the GUI
/// thread.
QString runEngine(const TextList& arguments, const std::stop_token& stop);

/// Likewise, with `--out`. The output, and whatever `addTo` adds, appears atomically in the new or empty
/// `folder`. On `stop` the engine is killed and nothing is left.
QString runEngineInto(const fs::path& folder, const TextList& arguments, const std::stop_token& stop,
                      const std::function<void(const fs::path&)>& addTo = {});

}  // namespace reelsmith
