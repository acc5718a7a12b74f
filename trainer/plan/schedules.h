#pragma once

#include "trainer/plan/plan.h"

namespace reelsmith {

/// The lr_scheduler: the learning rate as a function of the update's number, from 1.
struct LrSchedule {
    enum class Kind : uint8_t { Constant, Linear, Polynomial, Cosine, CosineRestarts, Cyclic };

    double peak = 0;
    int64_t warmupSteps = 0;
    int64_t totalSteps = 1;
    Kind kind = Kind::Constant;
    double finalRatio = 0;
    int64_t cycles = 1;
    double power = 1;
    int64_t cycleSteps = 1;

    /// Throws ConfigError.
    static LrSchedule from(const Config& config, const Plan& plan);

    double operator()(int64_t update) const;
};

/// The weight decay likewise: half a cosine from `first` towards `last`.
struct WeightDecaySchedule {
    double first = 0;
    double last = 0;
    int64_t totalSteps = 1;

    static WeightDecaySchedule from(const Config& config, const Plan& plan);

    double operator()(int64_t update) const;
};

}  // namespace reelsmith
