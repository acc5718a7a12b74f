#pragma once

#include "trainer/config/config.h"
#include "trainer/jobs/scripts/job_spec.h"
#include "trainer/run/run_folder.h"

namespace reelsmith {

/// `text`, quoted as one shell word.
std::string shellQuote(std::string_view text);

struct JobScript {
    std::string text;
    TextList warnings;  ///< about paths that may not be there when it runs
};

/// A script that carries `config` and trains it in `folder`, or continues the run there. All paths are
/// this machine's, and go through the spec's mapping. `engine` serves unless the spec names another.
JobScript jobScript(const Config& config, const RunFolder& folder, const fs::path& engine,
                    const JobSpec& spec = {});

}  // namespace reelsmith
