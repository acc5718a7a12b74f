#pragma once

#include <algorithm>
#include <cstdint>

namespace reelsmith {

/// The recent mean duration of something that a run does again and again.
class RunningDuration {
public:
    void add(double seconds) {
        count_ = std::min(count_ + 1, window);
        mean_ += (seconds - mean_) / count_;
    }

    double seconds() const { return mean_; }

    /// The time for doing it every `every` steps (0 is never) after `step`, and once more at `total`.
    double remaining(int64_t step, int64_t total, int64_t every) const {
        if (step >= total || every == 0) return 0;
        const int64_t times = (total - 1) / every - step / every + 1;
        return mean_ * static_cast<double>(times);
    }

private:
    static constexpr int window = 30;
    int count_ = 0;
    double mean_ = 0;
};

}  // namespace reelsmith
