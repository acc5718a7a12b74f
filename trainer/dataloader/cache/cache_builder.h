#pragma once

#include "trainer/dataloader/encoder_runner.h"
#include "trainer/dataloader/prefetcher.h"
#include "trainer/distributed/parallel/strategy.h"

namespace reelsmith {

/// What the rest of a run will read from the cache, on all ranks together.
struct CacheWorkload {
    struct Samples {
        const SampleSource* source = nullptr;
        Prefetcher::Sampler sampler;
        int64_t count = 0;
    };

    std::vector<std::pair<std::string, std::string>> texts;  ///< an encoder's name, and a text for it
    Samples validation;
    Samples training;
    int64_t numWorkers = 1;
};

/// Encodes what the cache lacks of `workload`, divided among the ranks. A collective. `shouldContinue` is
/// called between items; once it returns false, so does this, and what has been encoded stays cached.
bool fillCache(const CacheWorkload& workload, EncoderRunner& encoderRunner, ParallelStrategy& strategy,
               const std::function<bool()>& shouldContinue);

}  // namespace reelsmith
