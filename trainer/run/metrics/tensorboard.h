#pragma once

#include "trainer/run/metrics/metrics.h"

namespace reelsmith {

/// A TensorBoard event file of scalars. Each start of an engine has its own.
class EventWriter {
public:
    /// Makes TensorBoard discard the events after `step` in earlier files, like SummaryWriter's purge_step.
    EventWriter(const RunFolder& folder, int64_t generation, int64_t step);

    /// Writes the whole record or, if it throws, nothing.
    void append(const MetricsRow& row) const;

private:
    File file_;
};

}  // namespace reelsmith
