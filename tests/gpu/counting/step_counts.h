#pragma once

#include "tests/gpu/counting/profile.h"
#include "trainer/config/config.h"
#include "trainer/run/run_folder.h"

namespace reelsmith::gpu {

/// What a step asks of rank 0's null GPU, as a mean over some steps.
struct StepCounts {
    double updates = 0;  ///< of optimizers
    double waits = 0;
    double launches = 0;
    double copiedBytes = 0;  ///< between host and device, both ways
    double pageableBytes = 0;
    Profile profile;

    Work total() const;
};

/// Trains `config` through the engine's own loop, with a thread for each rank. It counts a whole cycle of the
/// recipe's updates, once the first steps have chosen their kernels, and then renders previews. `measured` is
/// called after those, and the run is then stopped and saved. Throws if the run fails.
void countSteps(const Config& config, const RunFolder& folder,
                const std::function<void(const StepCounts&)>& measured);

/// Returns once every other thread of this process sleeps, as the loader's do when they have read ahead.
void awaitIdleThreads();

}  // namespace reelsmith::gpu
