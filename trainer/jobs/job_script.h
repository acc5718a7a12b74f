#pragma once

#include "trainer/config/config.h"
#include "trainer/run/run_folder.h"

namespace reelsmith {

/// One shell word that means `text`, whatever it holds.
std::string shellWord(std::string_view text);

/// A shell script that carries `config` and trains it in `folder`, or continues the run there.
std::string shellScript(const Config& config, const RunFolder& folder, const fs::path& engine);

}  // namespace reelsmith
