#include "trainer/optim/rate_schedule.h"

#include <cmath>
#include <numbers>

namespace reelsmith {

RateSchedule RateSchedule::from(const Config& config) {
    return {.peak = config.real("optimizer.lr"),
            .warmupSteps = config.integer("optimizer.warmup_steps"),
            .totalSteps = config.integer("train.steps"),
            .decay = config.text("optimizer.schedule")};
}

double RateSchedule::operator()(int64_t step) const {
    if (step <= warmupSteps) return peak * static_cast<double>(step) / static_cast<double>(warmupSteps);
    const double done =
        static_cast<double>(step - 1 - warmupSteps) / static_cast<double>(totalSteps - warmupSteps);
    if (decay == "linear") return peak * (1 - done);
    if (decay == "cosine") return peak * (1 + std::cos(std::numbers::pi * done)) / 2;
    return peak;
}

}  // namespace reelsmith
