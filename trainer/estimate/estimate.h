#pragma once

#include "trainer/config/check_report.h"
#include "trainer/engine/setup/job.h"

namespace reelsmith {

/// What a run's devices have to offer.
struct DeviceCapacity {
    int64_t bytes = 0;            ///< on the one that has least; 0 if unknown
    std::string device;           ///< which that is, if there are several
    std::string occupant;         ///< who is using any of them, if anyone is; nothing is then timed
    bool isAssumed = false;       ///< so that this machine's speed, memory and disks say nothing about it
    bool expandsSegments = true;  ///< as the model of a GPU's allocator takes for granted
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

/// Gives `report` its verdict by what needs no rehearsal: advice if memoryFloor() is more than the room.
void checkMemoryFloor(CheckReport& report, const Job& job, const DeviceCapacity& capacity);

/// Gives `report` its verdict, estimate and advice, and puts the estimate among its facts. Reads no weights
/// and writes nothing. If the recipe cannot be rehearsed, it warns and goes by checkMemoryFloor().
void addEstimate(CheckReport& report, const EstimateRequest& request, Log& log);

}  // namespace reelsmith
