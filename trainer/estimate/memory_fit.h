#pragma once

#include "trainer/estimate/advice.h"

namespace reelsmith {

/// By bisection: the count from `fitting` toward `tooFar`, to within `precision` of where `fits` stops
/// holding.
int64_t furthestFitting(int64_t fitting, int64_t tooFar, const std::function<bool(int64_t)>& fits,
                        int64_t precision = 1);

/// The quickest plan that the job's `auto` settings allow within `available` bytes, or else the one that
/// takes least.
MemoryPlan fitMemoryPlan(const Job& job, int64_t available, const WhatIf& whatIf);

}  // namespace reelsmith
