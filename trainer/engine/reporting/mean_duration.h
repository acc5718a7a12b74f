#pragma once

#include <algorithm>

#include "trainer/plan/plan.h"

namespace reelsmith {

/// The recent mean duration of something that a run does again and again.
class MeanDuration {
public:
    void add(double seconds) {
        count_ = std::min(count_ + 1, window);
        mean_ += (seconds - mean_) / count_;
    }

    /// The time for doing it as often as it falls due after `step`, and once more at `total`.
    double remaining(int64_t step, int64_t total, Interval interval) const {
        if (step >= total || interval.period == 0) return 0;
        return mean_ *
               static_cast<double>(interval.countThrough(total - 1) - interval.countThrough(step) + 1);
    }

private:
    static constexpr int window = 30;
    int count_ = 0;
    double mean_ = 0;
};

}  // namespace reelsmith
