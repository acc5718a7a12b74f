#pragma once

#include "trainer/distributed/context.h"

namespace reelsmith {

/// A failure that changed no weight, so that the run can still be saved.
class StepAborted : public CollectiveFailure {
public:
    using CollectiveFailure::CollectiveFailure;
};

/// Too many updates in a row were not finite. The run must not continue from such weights.
class Diverged : public CollectiveFailure {
public:
    using CollectiveFailure::CollectiveFailure;
};

}  // namespace reelsmith
