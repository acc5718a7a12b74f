#pragma once

#include "trainer/distributed/comm/process_group.h"

namespace reelsmith {

/// Weighted means of named values, which not every batch or rank need have.
class MetricMeans {
public:
    /// `weightedSum` is of values whose weights add up to `weight`.
    void add(const std::string& name, double weightedSum, double weight);

    /// The mean of each name that any rank has, the same on all. A collective.
    std::map<std::string, double> overRanks(const ProcessGroup& ranks) const;

private:
    using Sums = std::map<std::string, std::pair<double, double>>;  // of weighted values, and of weights

    Sums sums_;
};

}  // namespace reelsmith
