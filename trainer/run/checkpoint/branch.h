#pragma once

#include "trainer/base/log.h"
#include "trainer/config/schema.h"
#include "trainer/run/run_folder.h"

namespace reelsmith {

/// Makes a stopped run that stands where `parent` stood at a checkpoint, which `step` names as for
/// chooseCheckpoint(). It appears whole or not at all: in `folder`, or beside `parent` if that is empty.
/// `parent` is only read. Throws BadInput.
RunFolder branchRun(const Catalog& catalog, const RunFolder& parent, const std::string& step,
                    const fs::path& folder, Log& log);

}  // namespace reelsmith
