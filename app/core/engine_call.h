#pragma once

#include <QString>

#include <stop_token>

#include "trainer/base/io/files.h"
#include "trainer/config/schema.h"

namespace reelsmith {

/// Runs `reelsmith ARGUMENTS` to its end, so not for the GUI thread. Returns its warnings. Throws with its
/// own message.
QString runEngine(const TextList& arguments, const std::stop_token& stop);

/// Likewise, with `--out`. What it writes appears whole in the new or empty `folder`, with whatever `addTo`
/// puts beside it; on `stop` the engine is ended, and nothing is left.
QString runEngineInto(const fs::path& folder, const TextList& arguments, const std::stop_token& stop,
                      const std::function<void(const fs::path&)>& addTo = {});

}  // namespace reelsmith
