#pragma once

#include "trainer/dataloader/batch.h"

namespace reelsmith {

/// The endless sequence of visits that a run makes. What is at a position depends on nothing that came
/// before.
///
/// Each bucket is an endless sequence of its own, shuffled anew each time round, from which every update
/// takes all its clips. An epoch deals out, in random order, the updates that finish each bucket's round. A
/// last update that is not filled borrows from the next round, so no clip is dropped and none is favoured.
class BucketSampler {
public:
    /// Updates take `updateSize` visits, and one begins at the position `start`.
    BucketSampler(const Subset& samples, Seed seed, int64_t updateSize, int64_t start = 0);

    /// Quickest for ascending positions. Not for several threads at once.
    SampleRequest operator()(int64_t position);

private:
    struct Stream {
        int64_t at(int64_t place);

        Seed seed;
        std::vector<int64_t> members;  // with repeats
        std::vector<int64_t> shuffled;
        int64_t round = -1;
    };

    int64_t updatesBefore(int64_t epoch, const Stream& stream) const;
    int64_t updatesBefore(int64_t epoch) const;
    void dealEpochOf(int64_t update);

    Seed seed_;
    int64_t updateSize_;
    int64_t phase_;
    std::vector<Stream> streams_;
    int64_t firstDealt_ = 0;
    std::vector<std::pair<size_t, int64_t>> dealt_;  // a stream, and which of its updates
};

}  // namespace reelsmith
