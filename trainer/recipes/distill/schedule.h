#pragma once

#include "trainer/base/seed.h"
#include "trainer/config/config.h"

namespace reelsmith::distill {

/// The timesteps of a distillation, from 0 to 1000, and their noise levels.
class Schedule {
public:
    /// Throws ConfigError.
    explicit Schedule(const Config& config);

    /// The generator's, descending.
    const std::vector<double>& timesteps() const { return timesteps_; }
    /// The nearest of the model's 1,000 noise levels.
    double sigma(double timestep) const;
    /// A timestep at which teacher and critic score a rollout that ended at `exitStep`.
    double sampleScoreTimestep(Seed seed, int64_t exitStep) const;

private:
    double generatorShift_;
    double scoreShift_;
    std::vector<double> timesteps_;
    std::optional<int64_t> minScoreTimestep_;  // none follows the exit step
    int64_t endScoreTimestep_;                 // not included
};

}  // namespace reelsmith::distill
