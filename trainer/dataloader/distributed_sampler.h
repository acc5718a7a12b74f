#pragma once

#include "trainer/dataloader/bucket_sampler.h"
#include "trainer/distributed/launch_info.h"

namespace reelsmith {

/// One rank's contiguous slice of each global batch of a BucketSampler. The global batches do not depend on
/// the number of ranks.
class DistributedSampler {
public:
    /// A global batch begins at the run's position `start`. `world.size` must divide `globalBatchSize`.
    DistributedSampler(const Subset& samples, Seed seed, int64_t globalBatchSize, int64_t start,
                       const WorldInfo& world)
        : sampler_(samples, seed, globalBatchSize, start),
          globalBatchSize_(globalBatchSize),
          localBatchSize_(globalBatchSize / world.size),
          first_(start + world.rank * localBatchSize_) {}

    /// `index` counts this rank's samples since `start`.
    SampleRequest operator()(int64_t index) {
        return sampler_(first_ + index / localBatchSize_ * globalBatchSize_ + index % localBatchSize_);
    }

private:
    BucketSampler sampler_;
    int64_t globalBatchSize_;
    int64_t localBatchSize_;
    int64_t first_;
};

}  // namespace reelsmith
