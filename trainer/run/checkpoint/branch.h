#pragma once

#include "trainer/base/log.h"
#include "trainer/config/schema.h"
#include "trainer/run/run_folder.h"

namespace reelsmith {

/// Creates a stopped run from a checkpoint of `parent`, which `step` selects as in chooseCheckpoint(). It
/// appears atomically in `folder`, or beside `parent` if that is empty. `parent` is only read. Throws
/// BadInput.
RunFolder branchRun(const Catalog& catalog, const RunFolder& parent, const std::string& step,
                    const fs::path& folder, Log& log);

}  // namespace reelsmith
