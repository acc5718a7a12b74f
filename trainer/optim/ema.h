#pragma once

#include <memory>

#include "trainer/config/config.h"
#include "trainer/optim/offloaded_ema.h"

namespace reelsmith {

struct EmaOptions {
    double decay = 0;  ///< 0 for no EMA
    Span start;
    bool offload = false;
    bool useForEvaluation = true;

    static EmaOptions from(const Config& config);

    bool isEnabled() const { return decay > 0; }
};

/// An exponential moving average of some tensors, in fp32, like diffusers' EMAModel.
class Ema {
public:
    /// Starts as a copy of `live`. Only the averages of tensors on a GPU can be offloaded.
    explicit Ema(NamedTensors live, bool offloads = false);

    /// An offloaded update() reads the weights after it has returned, so call this before they change again.
    /// Only the current stream waits.
    void waitForUpdate() const;
    void update(double decay) const;

    /// These are the live averages, so they can be filled from a checkpoint.
    const NamedTensors& averages() const;

    /// Exchanges the averages with the tensors themselves. A second call undoes it.
    void swap() const;

private:
    NamedTensors live_;
    NamedTensors emaWeights_;
    std::unique_ptr<OffloadedEma> offloaded_;  // in place of emaWeights_
};

}  // namespace reelsmith
