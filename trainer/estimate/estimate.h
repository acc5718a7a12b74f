#pragma once

#include "trainer/engine/setup/job.h"
#include "trainer/plan/check_report.h"

namespace reelsmith {

/// The memory that is available on a run's devices.
struct DeviceCapacity {
    int64_t bytes = 0;            ///< on the one that has least; 0 if unknown
    std::string device;           ///< which that is, if there are several
    std::string occupant;         ///< who is using any of them, if anyone is; nothing is then timed
    bool isAssumed = false;       ///< not in this machine, whose speed, memory and disks then do not apply
    bool expandsSegments = true;  ///< as the model of a GPU's allocator assumes
};

struct EstimateRequest {
    const Job& job;
    Job::RecipeFactory makeRecipe;
    RunFolder folder;
    int64_t stepsDone = 0;  ///< fewer than the job has
    DeviceCapacity capacity;
    std::optional<int64_t> diskBytes;  ///< in place of what the run's disk has free now
    std::optional<int64_t> hostBytes;  ///< likewise for the host of a run on GPUs
};

/// Gives `report` its verdict without a dry run: advice if memoryFloor() exceeds the capacity.
void checkMemoryFloor(CheckReport& report, const Job& job, const DeviceCapacity& capacity);

/// The plan for the job's `auto` settings, within the request's capacity. If that is unknown or the dry run
/// fails, it warns, and gives the one that takes least.
MemoryPlan fitMemory(const EstimateRequest& request, Log& log);

/// Gives `report` its verdict, estimate and advice, and puts the estimate among its facts. Reads no weights
/// and writes nothing. If the dry run fails, it warns and goes by checkMemoryFloor().
void addEstimate(CheckReport& report, const EstimateRequest& request, Log& log);

}  // namespace reelsmith
