#pragma once

#include "trainer/config/config.h"

namespace reelsmith {

/// How often something is done, which need not be a whole number of steps.
struct Interval {
    double period = 0;  ///< in steps; 0 is never

    /// How often it has fallen due by the end of `step`.
    int64_t countThrough(int64_t step) const;
    bool isDue(int64_t step) const { return step > 0 && countThrough(step) > countThrough(step - 1); }
};

/// A run's length and intervals in steps, which is known once the data has been counted.
class Plan {
public:
    /// `bucketSizes` are the samples that an epoch draws from each bucket. Throws ConfigError.
    Plan(const Config& config, std::vector<int64_t> bucketSizes, int ranks = 1);

    int64_t totalSteps() const { return totalSteps_; }
    /// On all ranks together.
    int64_t samplesPerStep() const { return samplesPerStep_; }
    double epochsIn(int64_t samples) const { return static_cast<double>(samples) / samplesPerEpoch_; }

    /// Rounded up for each bucket, so that an epoch leaves no clip out.
    int64_t steps(Span span) const;
    Interval interval(Span span) const;

private:
    double exactSteps(Span span) const;

    std::vector<int64_t> bucketSizes_;
    double samplesPerEpoch_;
    int64_t samplesPerStep_;
    int64_t totalSteps_ = 0;
};

}  // namespace reelsmith
