#pragma once

#include "trainer/estimate/advice.h"

namespace reelsmith {

/// The quickest plan that the job's `auto` settings allow within `available` bytes, or else the one that
/// takes least.
MemoryPlan fitMemoryPlan(const Job& job, int64_t available, const WhatIf& whatIf);

}  // namespace reelsmith
