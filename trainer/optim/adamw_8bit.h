#pragma once

// The optimizer's state for a tensor whose moments are in 8 bits, under the keys of bitsandbytes.

#include "trainer/ops/adamw_8bit.h"
#include "trainer/optim/adamw.h"

namespace reelsmith::adamw8bit {

NamedTensors emptyState(const Tensor& parameter);

/// The quantised moments in `state`, in the order of ops::adamW8bit().
std::vector<Tensor> moments(const NamedTensors& state);

/// One step, from the parameter's gradient.
void update(const Tensor& parameter, const NamedTensors& state, const AdamWOptions& options, double lr,
            double weightDecay);

}  // namespace reelsmith::adamw8bit
