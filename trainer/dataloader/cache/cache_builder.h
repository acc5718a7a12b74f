#pragma once

#include "trainer/distributed/parallel/strategy.h"
#include "trainer/dataloader/encodings.h"
#include "trainer/engine/setup/job.h"

namespace reelsmith {

/// Encodes what the rest of a run will ask for and the cache lacks, and nothing else: the order of its visits
/// is known beforehand. `position` and `stepsLeft` say where the run is. `goOn` is asked between items, and
/// if it gives false, so does this; what is done by then is kept. The ranks divide the work.
bool buildCache(const Job& job, Seed seed, int64_t position, int64_t stepsLeft, Encodings& encodings,
                ParallelStrategy& strategy, const std::function<bool()>& goOn);

/// Whether the cache is built before the model is loaded, so that the encoders have the GPU to themselves. On
/// the CPU, where encoding is slow, the first previews come first instead.
bool encodesBeforeLoading(const Config& config, const Compute& compute);

/// What is cached, and what that means for random windows, crops and flips.
std::string describeCaching(const Job& job);

}  // namespace reelsmith
