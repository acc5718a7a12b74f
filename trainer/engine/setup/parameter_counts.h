#pragma once

#include "trainer/engine/setup/job.h"

namespace reelsmith {

/// What networks hold between steps, found from their shapes alone.
struct ParameterCounts {
    // In elements.
    int64_t trained = 0;
    int64_t frozen = 0;
    int64_t ema = 0;

    int64_t optimizerBytes = 0;  ///< of all ranks together
    // On one rank.
    int64_t deviceWeightBytes = 0;
    int64_t hostWeightBytes = 0;  ///< offloaded
    int64_t unshardedBytes = 0;   ///< of trained weights that stay gathered for a whole step, under zero2

    double minLrRatio = INFINITY;
    double maxLrRatio = 0;

    ParameterCounts& operator+=(const ParameterCounts& other);
};

/// For each of the recipe's networks.
std::vector<ParameterCounts> countParameters(const Job& job);

}  // namespace reelsmith
