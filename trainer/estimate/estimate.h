#pragma once

#include "trainer/config/check_report.h"
#include "trainer/engine/job.h"

namespace reelsmith {

struct Prospect {
    const Job& job;
    Job::RecipeFactory makeRecipe;
    RunFolder folder;
    int64_t stepsDone = 0;
    /// In place of what the device and the run's disk have free now.
    std::optional<int64_t> memoryBytes;
    std::optional<int64_t> diskBytes;
};

/// Gives `report` its estimate and advice, and puts the estimate among its facts. Reads no weights and writes
/// nothing. If the recipe cannot be rehearsed, it warns and leaves the report as it is.
void addEstimate(CheckReport& report, const Prospect& prospect, Log& log);

}  // namespace reelsmith
