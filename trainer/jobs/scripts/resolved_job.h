#pragma once

#include "trainer/config/config.h"
#include "trainer/jobs/scripts/job_spec.h"
#include "trainer/run/run_folder.h"

namespace reelsmith {

/// A job with the paths and devices of the machines that will run it.
struct ResolvedJob {
    JobSpec spec;
    Config config;
    fs::path runFolder;
    std::string engine;
    int64_t ranksPerNode = 1;
    bool onGpus = true;
    std::vector<std::pair<std::string, std::string>>
        inputs;  ///< each path that must exist, after its setting
    TextList warnings;
};

/// Throws ConfigError if the spec does not suit the config's devices.
ResolvedJob resolveJob(const Config& config, const RunFolder& folder, const fs::path& engine,
                       const JobSpec& spec);

}  // namespace reelsmith
