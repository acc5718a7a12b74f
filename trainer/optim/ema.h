#pragma once

#include "trainer/weights/tensor.h"

namespace reelsmith {

/// An exponential moving average of some tensors, in fp32.
class Ema {
public:
    /// Starts as a copy of `live`.
    explicit Ema(NamedTensors live, bool onHost = false);

    void update(double decay) const;

    /// These are the live averages, so they can be filled from a checkpoint.
    const NamedTensors& averages() const { return averages_; }

    /// Exchanges the averages with the tensors themselves. A second call undoes it.
    void swap() const;

private:
    NamedTensors live_;
    NamedTensors averages_;
    bool onHost_;
};

}  // namespace reelsmith
