#pragma once

#include "trainer/config/config.h"

namespace reelsmith {

/// The learning rate as a function of the step.
struct RateSchedule {
    double peak = 0;
    int64_t warmupSteps = 0;
    int64_t totalSteps = 1;
    std::string decay = "constant";

    static RateSchedule from(const Config& config);

    /// For the update numbered `step`, from 1. No update is wasted at a rate of zero.
    double operator()(int64_t step) const;
};

}  // namespace reelsmith
