#pragma once

#include "trainer/run/metrics/metrics.h"

namespace reelsmith {

/// A TensorBoard event file of scalars. Each start of an engine has its own.
class EventWriter {
public:
    /// Tells readers to forget what earlier files hold beyond `step`.
    EventWriter(const RunFolder& folder, int64_t generation, int64_t step);

    /// Whole or, if it throws, not at all.
    void append(const MetricsRow& row) const;

private:
    File file_;
};

}  // namespace reelsmith
