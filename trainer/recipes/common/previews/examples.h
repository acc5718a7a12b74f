#pragma once

#include "trainer/dataloader/batch.h"

namespace reelsmith {

/// The index and the tensors of the clip for preview `number`. A clip that has broken since the scan must not
/// end the run, so the next is taken. Throws BrokenClip if all are broken.
std::pair<int64_t, NamedTensors> loadExample(const Subset& clips, int64_t number, Seed seed);

}  // namespace reelsmith
