#pragma once

#include "trainer/estimate/disk.h"
#include "trainer/estimate/memory/peak.h"

namespace reelsmith {

/// In seconds.
struct Duration {
    double step = 0;
    double training = 0;
    double encoding = 0;
    double validation = 0;
    double previews = 0;

    double total() const { return training + encoding + validation + previews; }
};

/// For what is left after `stepsDone`. Times a small real operation on the device for each kind of work in
/// the dry run. Loading, saving and the traffic between ranks are left out.
Duration estimateDuration(const Scenario& run, const std::map<int, ExampleSample>& examples,
                          const CacheNeeds& cache, int64_t stepsDone);

}  // namespace reelsmith
