#pragma once

#include "trainer/engine/reporting/utilisation.h"
#include "trainer/engine/setup/job.h"
#include "trainer/run/metrics/metrics.h"

namespace reelsmith {

/// What one step took on this rank.
struct StepCost {
    double seconds = 0;
    double dataSeconds = 0;  ///< the part of that spent waiting for batches
    double flops = 0;
};

/// Adds speed, memory and model FLOP utilisation to each step's metrics.
class ThroughputMeter {
public:
    ThroughputMeter(const Job& job, Log& log);

    /// `samples` counts those of the run so far. The first call may time the device.
    void addMetrics(MetricsRow& row, int64_t samples, const StepCost& cost);

private:
    const Job* job_;
    Log* log_;
    std::optional<PeakFlops> peak_;
    bool hasLoggedPeak_ = false;
};

}  // namespace reelsmith
