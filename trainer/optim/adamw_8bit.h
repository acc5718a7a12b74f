#pragma once

#include "trainer/ops/adamw_8bit_math.h"
#include "trainer/optim/adamw.h"

/// AdamW with each moment in one byte, in the blockwise form of bitsandbytes.
namespace reelsmith::adamw8bit {

inline int64_t blockCount(int64_t elements) {
    return (elements + blockSize - 1) / blockSize;
}

/// Dense near zero, over seven orders of magnitude. The first moment's is signed.
const Codebook& codebook(bool isSigned);

NamedTensors emptyState(const Tensor& parameter);

/// Counts the step in `state`, and describes its update to a kernel. All tensors must be contiguous.
Arguments beginUpdate(const Tensor& parameter, const NamedTensors& state, const AdamWOptions& options,
                      double rate, double decay);

/// From the parameter's gradient.
void update(const Tensor& parameter, const NamedTensors& state, const AdamWOptions& options, double rate,
            double decay);

}  // namespace reelsmith::adamw8bit
