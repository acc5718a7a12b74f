#pragma once

#include <chrono>

#include "trainer/jobs/scripts/job_options.h"
#include "trainer/jobs/scripts/path_map.h"

namespace reelsmith {

/// Where and how a job runs: its options, checked. What is empty is left to the config or the cluster.
struct JobSpec {
    JobKind kind = JobKind::Shell;
    int64_t nodes = 1;
    std::optional<int64_t> gpus;      ///< on each node
    std::optional<int64_t> cpuRanks;  ///< on each node
    std::optional<int64_t> cpus;      ///< for each rank
    std::string gpuType;
    std::string memory;  ///< as Slurm spells it
    std::optional<std::chrono::minutes> time;
    std::chrono::seconds saveTime{300};
    std::string partition;
    std::string account;
    std::string masterAddress;
    int64_t masterPort = 29500;
    std::string engine;
    PathMap paths;
    TextList setup;
    TextList sbatch;
};

/// Ignores the entries that are for another kind. Throws ConfigError with a problem for each faulty one.
JobSpec parseJobSpec(const JobEntries& entries);

}  // namespace reelsmith
