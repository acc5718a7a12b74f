#pragma once

#include "trainer/dataloader/batch.h"

namespace reelsmith {

/// One real sample of a bucket.
struct ExampleSample {
    SampleRequest request;
    Sample sample;
    double share = 0;        ///< of an epoch
    double loadSeconds = 0;  ///< to read and decode it
};

/// By bucket. Throws if none of a bucket's first few clips can be read.
std::map<int, ExampleSample> loadExampleSamples(const Subset& clips);

}  // namespace reelsmith
