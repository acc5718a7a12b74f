#pragma once

#include "trainer/engine/job.h"

namespace reelsmith {

/// The mean loss on the held-out clips. Windows, noise and timesteps are the same at every call and in every
/// run, so that only the weights make a difference.
double validationLoss(const Job& job);

}  // namespace reelsmith
