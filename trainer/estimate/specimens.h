#pragma once

#include "trainer/data/batch.h"

namespace reelsmith {

/// One real sample of a bucket.
struct Specimen {
    Visit visit;
    Sample sample;
    double share = 0;        ///< of an epoch
    double loadSeconds = 0;  ///< to read and decode it
};

/// By bucket. Throws if none of a bucket's first few clips can be read.
std::map<int, Specimen> loadSpecimens(const Subset& clips);

}  // namespace reelsmith
