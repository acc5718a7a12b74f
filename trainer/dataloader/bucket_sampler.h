#pragma once

#include "trainer/dataloader/batch.h"

namespace reelsmith {

/// A run's endless sequence of sample requests, as a pure function of the position.
///
/// Each global batch comes from one bucket. Each bucket is an endless stream of its own, reshuffled on every
/// pass. An epoch is the batches that complete each bucket's pass, in random order. A partial last batch is
/// filled from the next pass, so no clip is dropped or oversampled.
class BucketSampler {
public:
    /// A global batch has `batchSize` samples, and one begins at the position `start`.
    BucketSampler(const Subset& samples, Seed seed, int64_t batchSize, int64_t start = 0);

    /// Fastest for ascending positions. Not thread-safe.
    SampleRequest operator()(int64_t position);

private:
    struct BucketStream {
        int64_t at(int64_t position);

        Seed seed;
        std::vector<int64_t> members;  // with repeats
        std::vector<int64_t> shuffled;
        int64_t pass = -1;
    };

    int64_t batchesBefore(int64_t epoch, const BucketStream& stream) const;
    int64_t batchesBefore(int64_t epoch) const;
    void planEpochOf(int64_t batch);

    Seed seed_;
    int64_t batchSize_;
    int64_t offset_;
    std::vector<BucketStream> streams_;
    int64_t epochStart_ = 0;
    std::vector<std::pair<size_t, int64_t>> epochBatches_;  // a stream, and the index of a batch in it
};

}  // namespace reelsmith
